//! Counting FFmpeg's complaints, since it reports most damage in its log alone.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use ffmpeg_next::ffi;

/// Errors that sound files also cause. They concern side data, not the picture.
const HARMLESS: [&str; 4] = ["SEI", "APP fields", "mmco", "Parser not found"];

/// The complaints of each watched context, by its `opaque`.
static COUNTS: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());

fn counts() -> MutexGuard<'static, BTreeMap<usize, u64>> {
    COUNTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes FFmpeg's log off standard error. Call it before any other use of FFmpeg.
pub(crate) fn init_ffmpeg() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        ffmpeg_next::init().expect("this only fills FFmpeg's table of error texts");
        // SAFETY: `on_log` has the callback's signature and may be called from any thread.
        unsafe { ffi::av_log_set_callback(Some(on_log)) };
    });
}

/// The complaints of the contexts whose `opaque` is this one's.
pub(super) struct Complaints(usize);

impl Complaints {
    pub fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let key = NEXT.fetch_add(1, Ordering::Relaxed);
        counts().insert(key, 0);
        Self(key)
    }

    pub fn opaque(&self) -> *mut c_void {
        std::ptr::without_provenance_mut(self.0)
    }

    /// Whether there were any since the last call.
    pub fn take(&self) -> bool {
        counts().insert(self.0, 0) != Some(0)
    }
}

impl Drop for Complaints {
    fn drop(&mut self) {
        counts().remove(&self.0);
    }
}

/// `Arguments` is the platform's `va_list`.
unsafe extern "C" fn on_log<Arguments>(
    context: *mut c_void,
    level: c_int,
    format: *const c_char,
    _: Arguments,
) {
    if level > ffi::AV_LOG_INFO || context.is_null() || format.is_null() {
        return;
    }
    // SAFETY: FFmpeg passes a C string, and a live struct that begins with a pointer to the class
    // that tells its type.
    let (text, opaque) = unsafe {
        let class = *context.cast::<*const ffi::AVClass>();
        let opaque = if class == ffi::avcodec_get_class() {
            (*context.cast::<ffi::AVCodecContext>()).opaque
        } else if class == ffi::avformat_get_class() {
            (*context.cast::<ffi::AVFormatContext>()).opaque
        } else {
            return;
        };
        (CStr::from_ptr(format).to_string_lossy(), opaque)
    };
    let damage = level <= ffi::AV_LOG_ERROR || text.starts_with("concealing");
    if damage && !HARMLESS.iter().any(|harmless| text.contains(harmless)) {
        tracing::trace!("FFmpeg: {}", text.trim_end());
        counts().entry(opaque.addr()).and_modify(|count| *count += 1);
    }
}
