//! The sound of a rendering: copied where the container allows, and else encoded as AAC.

use std::ptr;

use ffmpeg_next::codec::{self, Id};
use ffmpeg_next::format::context::Output;
use ffmpeg_next::format::{Sample, sample};
use ffmpeg_next::software::resampling;
use ffmpeg_next::{ChannelLayout, Error, Packet, Rational, Rescale, decoder, encoder, ffi, frame};

use super::video::{mux, receive};
use crate::source::Sound;

/// Samples a second of encoded sound.
const RATE: i32 = 48_000;
const SAMPLE: Sample = Sample::F32(sample::Type::Planar);
/// Seconds of sound kept before the first frame, which a decoder needs to settle.
const LEAD: f64 = 0.1;

pub(super) struct SoundTrack {
    sound: Sound,
    stream: usize,
    transcoder: Option<Transcoder>,
    /// The decoding time of the last packet.
    last: Option<i64>,
}

impl SoundTrack {
    /// Adds a stream for the sound. `None`, with a warning, if FFmpeg can neither copy nor decode it.
    pub fn add(output: &mut Output, sound: Sound) -> Result<Option<Self>, Error> {
        let (id, stream) = (sound.parameters.id(), output.nb_streams() as usize);
        // SAFETY: the format is static, and the parameters are ours.
        let (held, described) = unsafe {
            let strictness = ffi::FF_COMPLIANCE_NORMAL;
            let held = ffi::avformat_query_codec(output.format().as_ptr(), id.into(), strictness);
            (held == 1, (*sound.parameters.as_ptr()).sample_rate > 0)
        };
        // MP4 and MOV can hold more than players will play.
        let usual = matches!(id, Id::AAC | Id::MP3 | Id::AC3 | Id::EAC3 | Id::ALAC);
        let transcoder = if held && described && (usual || output.format().name() == "matroska") {
            let mut stream = output.add_stream(encoder::find(Id::None))?;
            stream.set_parameters(sound.parameters.clone());
            stream.set_time_base(sound.time_base);
            // SAFETY: the stream is valid. A tag belongs to the container that it came from.
            unsafe { (*(*stream.as_mut_ptr()).codecpar).codec_tag = 0 };
            None
        } else {
            let Ok(transcoder) = Transcoder::new(&sound).inspect_err(|error| {
                tracing::warn!("the {} sound is left out of the rendering: {error}", id.name());
            }) else {
                return Ok(None);
            };
            output.add_stream_with(&transcoder.encoder)?.set_time_base((1, RATE));
            Some(transcoder)
        };
        Ok(Some(Self { sound, stream, transcoder, last: None }))
    }

    /// Writes the packets that the source has read so far.
    pub fn drain(&mut self, output: &mut Output) -> Result<(), Error> {
        let Sound { time_base, origin, packets, .. } = &self.sound;
        for mut packet in packets.try_iter() {
            let next = self.last.map_or(0, |last| last.saturating_add(packet.duration().max(1)));
            let time =
                packet.dts().or(packet.pts()).map_or(next, |time| time.saturating_sub(*origin));
            let early =
                time.saturating_add(packet.duration()) as f64 * f64::from(*time_base) < -LEAD;
            // A muxer refuses time that stands still, which damage or a join can bring.
            let stale = self.transcoder.is_none() && self.last.is_some_and(|last| time <= last);
            if early || stale || packet.size() == 0 {
                continue;
            }
            self.last = Some(time);
            packet.set_pts(self.last);
            packet.set_dts(self.last);
            match &mut self.transcoder {
                Some(transcoder) => transcoder.push(&packet, *time_base, output, self.stream)?,
                // A damaged packet costs a moment of sound, not the whole rendering.
                None => match mux(output, self.stream, *time_base, &mut packet) {
                    Err(Error::InvalidData | Error::PatchWelcome) => {}
                    result => result?,
                },
            }
        }
        Ok(())
    }

    pub fn end(self, output: &mut Output) -> Result<(), Error> {
        self.transcoder
            .map_or(Ok(()), |mut transcoder| transcoder.encode(true, output, self.stream))
    }
}

struct Transcoder {
    decoder: decoder::Audio,
    /// Also the queue that cuts the samples into the encoder's frames.
    resampler: Option<resampling::Context>,
    encoder: encoder::audio::Encoder,
    decoded: frame::Audio,
    /// The time of the next sample to be encoded.
    position: Option<i64>,
}

impl Transcoder {
    fn new(sound: &Sound) -> Result<Self, Error> {
        let mut decoder = codec::Context::from_parameters(sound.parameters.clone())?.decoder();
        decoder.set_packet_time_base(sound.time_base);
        let decoder = decoder.audio()?;
        let aac = encoder::find(Id::AAC).ok_or(Error::EncoderNotFound)?;
        let mut audio = codec::Context::new_with_codec(aac).encoder().audio()?;
        let channels = if matches!(decoder.channels(), 1 | 6) { decoder.channels() } else { 2 };
        audio.set_channel_layout(ChannelLayout::default(channels.into()));
        audio.set_rate(RATE);
        audio.set_format(SAMPLE);
        audio.set_bit_rate(80_000 * usize::from(channels));
        audio.set_time_base((1, RATE));
        audio.set_flags(codec::Flags::GLOBAL_HEADER);
        let encoder = audio.open_as(aac)?;
        Ok(Self {
            decoder,
            resampler: None,
            encoder,
            decoded: frame::Audio::empty(),
            position: None,
        })
    }

    fn push(
        &mut self,
        packet: &Packet,
        time_base: Rational,
        output: &mut Output,
        stream: usize,
    ) -> Result<(), Error> {
        // A packet that cannot be decoded is left out.
        let _ = self.decoder.send_packet(packet);
        while self.decoder.receive_frame(&mut self.decoded).is_ok() {
            let time = self.decoded.pts().unwrap_or(0).rescale(time_base, (1, RATE));
            // Samples are counted, so that rounded timestamps leave no clicks; only a gap moves them.
            let position = self.position.get_or_insert(time);
            if time.saturating_sub(*position) > i64::from(RATE / 10) {
                *position = time;
            }
            self.queue()?;
            self.encode(false, output, stream)?;
        }
        Ok(())
    }

    fn queue(&mut self) -> Result<(), Error> {
        let decoded = &self.decoded;
        let layout = ChannelLayout::default(decoded.channels().into());
        let input = (decoded.format(), layout, decoded.rate());
        let fits = |known: &resampling::Context| {
            (known.input().format, known.input().channel_layout, known.input().rate) == input
        };
        let resampler = match self.resampler.take().filter(fits) {
            Some(known) => known,
            None => {
                let to = self.encoder.channel_layout();
                resampling::Context::get(input.0, input.1, input.2, SAMPLE, to, RATE as u32)?
            }
        };
        let resampler = self.resampler.insert(resampler);
        // SAFETY: the frame has the format that the resampler was made for. With no room for
        // output, the resampler keeps the samples.
        let status = unsafe {
            let (samples, count) = ((*decoded.as_ptr()).extended_data, decoded.samples() as i32);
            ffi::swr_convert(resampler.as_mut_ptr(), ptr::null_mut(), 0, samples as _, count)
        };
        if status < 0 { Err(status.into()) } else { Ok(()) }
    }

    /// Encodes the whole frames in the queue and, if it is the `last` time, the rest.
    fn encode(&mut self, last: bool, output: &mut Output, stream: usize) -> Result<(), Error> {
        let size = self.encoder.frame_size() as i32;
        let mut packet = Packet::empty();
        let mut write = |encoder: &mut encoder::Encoder| {
            while receive(encoder, &mut packet)? {
                mux(output, stream, Rational(1, RATE), &mut packet)?;
            }
            Ok(())
        };
        while let (Some(resampler), Some(position)) = (&mut self.resampler, &mut self.position) {
            // SAFETY: the resampler is open. The count is an upper bound, hence the margin.
            if !last && unsafe { ffi::swr_get_out_samples(resampler.as_mut_ptr(), 0) } < 2 * size {
                break;
            }
            let mut frame = frame::Audio::new(SAMPLE, size as usize, self.encoder.channel_layout());
            // SAFETY: the frame has room for `size` samples. An input of no samples reads nothing,
            // and a null one ends the stream.
            let count = unsafe {
                let planes = (*frame.as_mut_ptr()).extended_data;
                let input =
                    if last { ptr::null_mut() } else { (*self.decoded.as_mut_ptr()).extended_data };
                ffi::swr_convert(resampler.as_mut_ptr(), planes as _, size, input as _, 0)
            };
            if count <= 0 {
                break;
            }
            frame.set_samples(count as usize);
            frame.set_rate(RATE as u32);
            frame.set_pts(Some(*position));
            *position = position.saturating_add(count.into());
            self.encoder.send_frame(&frame)?;
            write(&mut self.encoder)?;
            if count < size {
                break;
            }
        }
        if last {
            self.encoder.send_eof()?;
        }
        write(&mut self.encoder)
    }
}
