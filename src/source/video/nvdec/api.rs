//! The few parts of the driver's `nvcuvid` library that are used, loaded at run time.

use std::ffi::{c_int, c_short, c_uint, c_ulong, c_void};
use std::sync::LazyLock;

use bytemuck::Zeroable;
use cudarc::driver::sys::CUstream;

use crate::{Error, Result};

pub const H264: c_int = 4;
pub const HEVC: c_int = 8;
pub const CHROMA_420: c_int = 1;
/// A creation flag: use the video engines.
pub const VIDEO_ENGINES: c_ulong = 4;
pub const END_OF_STREAM: c_ulong = 1;
pub const END_OF_PICTURE: c_ulong = 8;
/// The status of a picture that was decoded without an error.
pub const SOUND: c_int = 2;

pub type Handle = *mut c_void;
pub type Callback<T> = Option<unsafe extern "system" fn(*const c_void, *mut T) -> c_int>;

/// `CUVIDEOFORMAT`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Format {
    pub codec: c_int,
    rate: [c_uint; 2],
    progressive: u8,
    /// Bits past 8, of luma and chroma.
    pub extra_bits: [u8; 2],
    pub surfaces: u8,
    pub coded: [c_uint; 2],
    /// Left, top, right, bottom.
    pub shown: [c_int; 4],
    pub chroma: c_int,
    bit_rate: c_uint,
    pub aspect: [c_int; 2],
    /// Range, primaries, transfer and matrix.
    pub color: [u8; 4],
    header_bytes: c_uint,
}

/// The start of `CUVIDPICPARAMS`.
#[repr(C)]
pub struct Coded {
    macroblocks: [c_int; 2],
    pub surface: c_int,
    pub is_field: c_int,
    is_bottom_field: c_int,
    pub is_second_field: c_int,
    bytes: c_uint,
    data: *const u8,
    slices: c_uint,
    slice_offsets: *const c_uint,
    is_reference: c_int,
    pub is_intra: c_int,
}

/// The start of `CUVIDPARSERDISPINFO`.
#[repr(C)]
pub struct Shown {
    pub surface: c_int,
    pub is_progressive: c_int,
    top_field_first: c_int,
    /// Further fields to show; -1 for a field that has no partner.
    pub repeats: c_int,
}

/// `CUVIDPARSERPARAMS`.
#[derive(Zeroable)]
#[repr(C)]
pub struct ParserSetup {
    pub codec: c_int,
    pub surfaces: c_uint,
    pub clock_rate: c_uint,
    /// The percentage of a picture that may be damaged before it is left out.
    pub error_threshold: c_uint,
    pub display_delay: c_uint,
    pub reserved: [c_uint; 5],
    pub user: *const c_void,
    pub on_format: Callback<Format>,
    pub on_coded: Callback<Coded>,
    pub on_shown: Callback<Shown>,
    pub unused: [usize; 8],
}

/// `CUVIDSOURCEDATAPACKET`.
#[repr(C)]
pub struct Data {
    pub flags: c_ulong,
    pub length: c_ulong,
    pub bytes: *const u8,
    pub timestamp: i64,
}

/// `CUVIDDECODECREATEINFO`.
#[derive(Zeroable)]
#[repr(C)]
pub struct DecoderSetup {
    pub coded: [c_ulong; 2],
    pub surfaces: c_ulong,
    pub codec: c_int,
    pub chroma: c_int,
    pub flags: c_ulong,
    pub extra_bits: c_ulong,
    pub unused: [c_ulong; 4],
    pub source_area: [c_short; 4],
    /// 0 is NV12, and 1 the same with two bytes a sample.
    pub output_format: c_int,
    /// 0 leaves the fields as they are.
    pub deinterlacing: c_int,
    pub output: [c_ulong; 2],
    pub output_surfaces: c_ulong,
    pub lock: usize,
    pub output_area: [c_short; 4],
    pub reserved: [c_ulong; 5],
}

/// `CUVIDPROCPARAMS`.
#[derive(Zeroable)]
#[repr(C)]
pub struct Mapping {
    pub is_progressive: c_int,
    pub unused: [c_uint; 13],
    pub stream: CUstream,
    pub reserved: [u64; 25],
}

/// `CUVIDGETDECODESTATUS`.
#[derive(Zeroable)]
#[repr(C)]
pub struct Status {
    pub code: c_int,
    reserved: [c_uint; 31],
    pointers: [usize; 8],
}

#[cfg(all(unix, target_pointer_width = "64"))]
const _: () = assert!(
    size_of::<Format>() == 64
        && size_of::<ParserSetup>() == 136
        && size_of::<DecoderSetup>() == 176
        && size_of::<Mapping>() == 264
        && size_of::<Status>() == 192
);

macro_rules! functions {
    ($($name:ident = $symbol:literal ($($argument:ty),+);)+) => {
        /// Each returns a CUDA error code.
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($argument),+) -> c_int,)+
            _library: libloading::Library,
        }

        fn load() -> Option<Api> {
            let name = if cfg!(windows) { "nvcuvid.dll" } else { "libnvcuvid.so.1" };
            // SAFETY: the library is the driver's, and the signatures are those of its header.
            unsafe {
                let library = libloading::Library::new(name).ok()?;
                Some(Api { $($name: *library.get($symbol).ok()?,)+ _library: library })
            }
        }
    };
}

functions! {
    create_parser = "cuvidCreateVideoParser" (*mut Handle, *mut ParserSetup);
    parse = "cuvidParseVideoData" (Handle, *mut Data);
    destroy_parser = "cuvidDestroyVideoParser" (Handle);
    create_decoder = "cuvidCreateDecoder" (*mut Handle, *mut DecoderSetup);
    decode = "cuvidDecodePicture" (Handle, *mut Coded);
    status = "cuvidGetDecodeStatus" (Handle, c_int, *mut Status);
    map = "cuvidMapVideoFrame64" (Handle, c_int, *mut u64, *mut c_uint, *mut Mapping);
    unmap = "cuvidUnmapVideoFrame64" (Handle, u64);
    destroy_decoder = "cuvidDestroyDecoder" (Handle);
}

pub fn api() -> Result<&'static Api> {
    static API: LazyLock<Option<Api>> = LazyLock::new(load);
    API.as_ref().ok_or_else(|| Error::Cuda("the driver's video library was not found".into()))
}

pub fn check(code: c_int) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error::Cuda(format!("NVDEC reports error {code}"))) }
}
