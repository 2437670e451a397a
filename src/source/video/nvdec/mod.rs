//! Decoding on an NVIDIA GPU, into its memory.
//!
//! The driver is called directly, since FFmpeg never asks it whether a picture was damaged. Its frames
//! get the properties of the first one that software decoded. Damage is an error, and so is whatever
//! might change those properties.

mod api;
mod bitstream;
mod hardware;
mod picture;
mod reserve;
mod session;

use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_ulong, c_void};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use bytemuck::Zeroable;
use ffmpeg_next::codec::packet::side_data::Type::NewExtraData;
use ffmpeg_next::codec::{Id, Parameters};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Packet, frame};

use self::api::{Api, Coded, Data, Format, Handle, ParserSetup, Shown, check};
use self::bitstream::Framing;
pub(super) use self::picture::on_gpu;
use self::picture::properties;
pub use self::reserve::Reserve;
use self::reserve::{Gpu, Seat};
use self::session::Session;
use super::decoder::{AGAIN, Decoder};
use crate::{Error, Result};

/// The driver decodes VP9 and AV1 too, but never tells of their damage.
const CODECS: [(Id, c_int); 2] = [(Id::H264, api::H264), (Id::HEVC, api::HEVC)];

/// The codecs that the installed driver could decode for the CUDA back end.
pub fn gpu_codecs() -> Vec<&'static str> {
    CODECS.iter().filter(|_| api::api().is_ok()).map(|(id, _)| id.name()).collect()
}

/// What the decoders of one file share.
pub(super) struct Track {
    gpu: Arc<Gpu>,
    codec: (Id, c_int),
    framing: Framing,
    /// The first frame that software decoded, without its pixels.
    first: frame::Video,
    depth: u8,
    /// Frames that software holds back to reorder them.
    reordering: usize,
    /// What decides a frame's properties: the first that any decoder saw of each.
    format: OnceLock<([c_int; 4], [c_int; 2], [u8; 4])>,
    scan: OnceLock<(c_int, c_int)>,
    messages: OnceLock<Vec<u8>>,
}

impl Track {
    /// `None` for a stream that is not decoded on a GPU.
    pub fn new(
        reserve: &Reserve,
        gpu: usize,
        parameters: &Parameters,
        first: &frame::Video,
    ) -> Option<Self> {
        let codec = CODECS.into_iter().find(|&(id, _)| id == parameters.id())?;
        let depth = match first.format() {
            Pixel::YUV420P | Pixel::YUVJ420P => 8,
            Pixel::YUV420P10LE => 10,
            Pixel::YUV420P12LE => 12,
            _ => return None,
        };
        let mut bare = properties(first);
        bare.set_width(first.width());
        bare.set_height(first.height());
        Some(Self {
            gpu: api::api().and_then(|_| reserve.gpu(gpu)).ok()?,
            codec,
            framing: Framing::of(parameters)?,
            first: bare,
            depth,
            // SAFETY: the parameters are valid while they are borrowed.
            reordering: usize::try_from(unsafe { (*parameters.as_ptr()).video_delay }).ok()?,
            format: OnceLock::new(),
            scan: OnceLock::new(),
            messages: OnceLock::new(),
        })
    }

    /// How many decoders keep the GPU busy, and the bytes that their frames may take.
    pub fn capacity(&self) -> (usize, usize) {
        (self.gpu.decoders, self.gpu.bytes)
    }

    /// A decoder. One that `queues` first waits for another's end, if enough keep the GPU busy.
    pub fn open(self: Arc<Self>, queues: bool) -> Box<dyn Decoder> {
        Box::new(Nvdec {
            _seat: queues.then(|| self.gpu.take_seat()).flatten(),
            parser: None,
            session: Rc::new(RefCell::new(Session::new(self.clone()))),
            track: self,
            stream: Vec::new(),
            messages: Vec::new(),
            ended: false,
        })
    }
}

/// A decoder on a GPU. Its first packet, and the first after each flush, must be a key frame.
struct Nvdec {
    track: Arc<Track>,
    /// Made at the first packet. It calls into the session, and so is dropped before it.
    parser: Option<Parser>,
    session: Rc<RefCell<Session>>,
    /// The packet as a byte stream, and its messages on how to show it.
    stream: Vec<u8>,
    messages: Vec<u8>,
    ended: bool,
    _seat: Option<Seat>,
}

impl Nvdec {
    fn decode(&mut self, packet: &Packet) -> Result<()> {
        self.read(packet)?;
        let parser = match &mut self.parser {
            Some(parser) => parser,
            none => none.insert(Parser::new(&self.track, &self.session)?),
        };
        self.session.borrow_mut().begin_packet(packet);
        parser.parse(&self.stream, api::END_OF_PICTURE, &self.session)?;
        self.session.borrow().end_packet()
    }

    /// Turns a packet into a byte stream, and looks for what the hardware would not notice.
    fn read(&mut self, packet: &Packet) -> Result<()> {
        let (Track { framing, codec, .. }, is_first) = (&*self.track, self.parser.is_none());
        let data = packet.data().unwrap_or_default();
        self.stream.clear();
        self.messages.clear();
        if is_first {
            self.stream.extend(&framing.header);
        }
        let sound = framing.append(data, &mut self.stream).is_some() && !bitstream::has_hole(data);
        require(sound && bitstream::are_valid(&self.stream), "a packet is damaged")?;
        require(packet.side_data().all(|data| data.kind() != NewExtraData), "new parameters come")?;
        let has_grain = bitstream::display_messages(codec.0, &self.stream, &mut self.messages);
        require(!has_grain, "only software adds film grain")?;
        if is_first || !self.messages.is_empty() {
            let first = self.track.messages.get_or_init(|| self.messages.clone());
            require(*first == self.messages, "the orientation or the transfer changes")?;
        }
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        self.ended = true;
        let Some(parser) = &self.parser else { return Ok(()) };
        self.session.borrow_mut().begin_end();
        parser.parse(&[], api::END_OF_STREAM, &self.session)?;
        self.session.borrow().end()
    }
}

impl Decoder for Nvdec {
    fn send_packet(&mut self, packet: &Packet) -> Result<(), ffmpeg_next::Error> {
        self.decode(packet).map_err(give_up)
    }

    fn send_eof(&mut self) -> Result<(), ffmpeg_next::Error> {
        self.drain().map_err(give_up)
    }

    fn receive_frame(&mut self, picture: &mut frame::Video) -> Result<(), ffmpeg_next::Error> {
        let none = if self.ended { ffmpeg_next::Error::Eof } else { AGAIN };
        *picture = self.session.borrow_mut().frames.pop_front().ok_or(none)?;
        Ok(())
    }

    fn flush(&mut self) {
        (self.parser, self.ended) = (None, false);
        self.session.borrow_mut().restart();
    }
}

fn give_up(error: Error) -> ffmpeg_next::Error {
    tracing::debug!("NVDEC gives up: {error}");
    ffmpeg_next::Error::External
}

fn require(holds: bool, or_else: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Cuda(or_else.into())) }
}

fn stays<T: Copy + PartialEq>(first: &OnceLock<T>, now: T) -> Result<()> {
    require(*first.get_or_init(|| now) == now, "the size, the colors or the interlacing changes")
}

/// The driver's parser, which reads headers and orders the pictures.
struct Parser {
    api: &'static Api,
    handle: Handle,
}

impl Parser {
    /// The GPU's context stays current on this thread.
    fn new(track: &Track, session: &Rc<RefCell<Session>>) -> Result<Self> {
        /// Runs `work` unless an error has come. 0 tells the parser of an error.
        ///
        /// # Safety
        ///
        /// `user` must be the session.
        unsafe fn call(
            user: *const c_void,
            work: impl FnOnce(&mut Session) -> Result<usize>,
        ) -> c_int {
            // SAFETY: the caller vouches for it.
            let session = &mut *unsafe { &*user.cast::<RefCell<Session>>() }.borrow_mut();
            let result = session.error.take().map_or_else(|| work(session), Err);
            result.map_err(|error| session.error = Some(error)).unwrap_or(0) as c_int
        }
        unsafe extern "system" fn on_format(user: *const c_void, format: *mut Format) -> c_int {
            // SAFETY: the parser passes the session, and a format.
            unsafe { call(user, |session| session.on_format(&*format)) }
        }
        unsafe extern "system" fn on_coded(user: *const c_void, coded: *mut Coded) -> c_int {
            // SAFETY: the parser passes the session, and a picture.
            unsafe { call(user, |session| session.on_coded(coded).map(|()| 1)) }
        }
        unsafe extern "system" fn on_shown(user: *const c_void, shown: *mut Shown) -> c_int {
            // SAFETY: the parser passes the session, and a picture.
            unsafe { call(user, |session| session.on_shown(&*shown).map(|()| 1)) }
        }

        track.gpu.context.bind_to_thread()?;
        let mut setup = ParserSetup {
            codec: track.codec.1,
            surfaces: 1,
            error_threshold: 100,
            display_delay: hardware::DELAY as c_uint,
            user: Rc::as_ptr(session).cast(),
            on_format: Some(on_format),
            on_coded: Some(on_coded),
            on_shown: Some(on_shown),
            ..ParserSetup::zeroed()
        };
        let (api, mut handle) = (api::api()?, std::ptr::null_mut());
        // SAFETY: both pointers are valid for the call, and the session outlives the parser.
        check(unsafe { (api.create_parser)(&mut handle, &mut setup) })?;
        Ok(Self { api, handle })
    }

    fn parse(&self, bytes: &[u8], flags: c_ulong, session: &RefCell<Session>) -> Result<()> {
        let start = bytes.first().map_or(std::ptr::null(), |_| bytes.as_ptr());
        let mut data = Data { flags, length: bytes.len() as c_ulong, bytes: start, timestamp: 0 };
        // SAFETY: the parser is open, and the bytes are valid for the call.
        let code = unsafe { (self.api.parse)(self.handle, &mut data) };
        session.borrow_mut().error.take().map_or_else(|| check(code), Err)
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: the parser is open.
        unsafe { (self.api.destroy_parser)(self.handle) };
    }
}
