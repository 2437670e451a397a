//! The little of H.264's and HEVC's syntax that is read here, and not by the driver.

use ffmpeg_next::codec::{Id, Parameters};

use crate::source::video::decoder::{START_CODE, units};

/// How a container stores a stream's units.
pub struct Framing {
    /// Bytes of the length before each unit. 0 for a byte stream, which has start codes.
    prefix: usize,
    /// The parameter sets, as a byte stream.
    pub header: Vec<u8>,
}

impl Framing {
    pub fn of(parameters: &Parameters) -> Option<Self> {
        // SAFETY: the parameters hold that many bytes of extradata.
        let record = unsafe {
            let raw = &*parameters.as_ptr();
            let whole = |_| std::slice::from_raw_parts(raw.extradata, raw.extradata_size as usize);
            raw.extradata.as_ref().map_or(&[][..], whole)
        };
        Self::read(parameters.id(), record)
    }

    /// `record` is a byte stream, or the configuration record of ISO/IEC 14496-15.
    fn read(codec: Id, mut record: &[u8]) -> Option<Self> {
        if record.is_empty() || record.starts_with(&START_CODE) || record.starts_with(&[0, 0, 0, 1])
        {
            return Some(Self { prefix: 0, header: record.into() });
        }
        let (record, mut header) = (&mut record, Vec::new());
        let fixed = record.split_off(..if codec == Id::H264 { 5 } else { 22 })?;
        let lists = if codec == Id::H264 { 2 } else { number(record, 1)? };
        for list in 0..lists {
            let count = match codec {
                Id::H264 => number(record, 1)? & [31, 255][list],
                _ => number(record, 3)? & 0xffff,
            };
            (0..count).try_for_each(|_| move_unit(record, 2, &mut header))?;
        }
        Some(Self { prefix: usize::from(fixed.last()? & 3) + 1, header })
    }

    /// Adds a packet's units to a byte stream. `None` if their lengths do not add up.
    pub fn append(&self, mut packet: &[u8], stream: &mut Vec<u8>) -> Option<()> {
        while self.prefix > 0 && !packet.is_empty() {
            move_unit(&mut packet, self.prefix, stream)?;
        }
        stream.extend(packet);
        Some(())
    }
}

fn number(data: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(data.split_off(..bytes)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn move_unit(data: &mut &[u8], prefix: usize, stream: &mut Vec<u8>) -> Option<()> {
    let length = number(data, prefix)?;
    stream.extend(START_CODE);
    stream.extend(data.split_off(..length)?);
    Some(())
}

/// Whether a packet has a run of zeros. No unit holds three, but the hardware may read past them.
pub fn has_hole(packet: &[u8]) -> bool {
    memchr::memmem::find(packet, &[0; 6]).is_some()
}

/// Whether each unit begins with the zero bit that is required.
pub fn are_valid(stream: &[u8]) -> bool {
    units(stream).all(|unit| unit.first().is_some_and(|header| header & 0x80 == 0))
}

/// Gathers the messages that turn the picture or name its transfer. Returns whether one asks for
/// film grain.
pub fn display_messages(codec: Id, stream: &[u8], gathered: &mut Vec<u8>) -> bool {
    const FILM_GRAIN: usize = 19;
    const ORIENTATION: usize = 47;
    const TRANSFER: usize = 147;
    fn sum(bytes: &mut impl Iterator<Item = u8>) -> Option<usize> {
        let (full, last) = bytes.enumerate().find(|&(_, byte)| byte != 255)?;
        Some(255 * full + usize::from(last))
    }

    let messages = units(stream).filter_map(|unit| match (codec, unit) {
        (Id::H264, [header, rest @ ..]) if header & 31 == 6 => Some(rest),
        (Id::HEVC, [header, _, rest @ ..]) if header >> 1 == 39 => Some(rest),
        _ => None,
    });
    for unit in messages {
        let is_escape = |at: usize| unit[..=at].ends_with(&[0, 0, 3]);
        let mut bytes = (0..unit.len()).filter(|&at| !is_escape(at)).map(|at| unit[at]);
        while let Some((kind, length)) = sum(&mut bytes).zip(sum(&mut bytes)) {
            let payload = bytes.by_ref().take(length);
            match kind {
                FILM_GRAIN => return true,
                ORIENTATION | TRANSFER => gathered.extend(payload),
                _ => payload.for_each(drop),
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_and_packets_become_byte_streams() {
        let avc = [1, 100, 0, 31, 0xfd, 0xe1, 0, 2, 0x67, 7, 1, 0, 1, 0x68];
        let hevc =
            [&[1; 21][..], &[0xfd, 2, 0xa1, 0, 1, 0, 2, 0x67, 7, 0xa2, 0, 1, 0, 1, 0x68]].concat();
        for (codec, record) in [(Id::H264, &avc[..]), (Id::HEVC, &hevc)] {
            assert!(Framing::read(codec, &record[..record.len() - 1]).is_none());
            let framing = Framing::read(codec, record).unwrap();
            let mut stream = framing.header.clone();
            framing.append(&[0, 1, 9, 0, 2, 5, 6], &mut stream).unwrap();
            assert!(units(&stream).eq([&[0x67, 7][..], &[0x68], &[9], &[5, 6]]));
            assert!(framing.append(&[0, 3, 5, 6], &mut stream).is_none());
        }
    }

    #[test]
    fn a_message_is_found_after_one_with_escapes() {
        let (stream, mut gathered) =
            ([0, 0, 1, 6, 5, 3, 0, 0, 3, 1, 47, 2, 8, 9, 0x80], Vec::new());
        assert!(!display_messages(Id::H264, &stream, &mut gathered));
        assert_eq!(gathered, [8, 9]);
        assert!(display_messages(Id::HEVC, &[0, 0, 1, 78, 1, 19, 1, 0, 0x80], &mut gathered));
    }
}
