//! The chunks of a PNG file, as they are stored, so that metadata goes back byte for byte.

use crate::Problem;
use png::chunk::{ChunkType, IDAT, IEND, fdAT};
use std::io::{BufReader, Read, Seek};

#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub(super) name: ChunkType,
    pub(super) data: Vec<u8>,
}

/// The chunks in order. A run of chunks of pixels is listed as one, without its data.
pub(super) fn list(source: &mut BufReader<impl Read + Seek>) -> Result<Vec<Chunk>, Problem> {
    let mut chunks = Vec::<Chunk>::new();
    source.seek_relative(8)?;
    loop {
        let mut head = [[0; 4]; 2];
        source.read_exact(head.as_flattened_mut())?;
        let (len, name) = (u32::from_be_bytes(head[0]), ChunkType(head[1]));
        if !name.0.iter().all(u8::is_ascii_alphabetic) {
            return Err(Problem::Format("a damaged PNG file: a chunk has no name".into()));
        } else if name == IEND {
            source.rewind()?;
            return Ok(chunks);
        }
        let mut data = Vec::new();
        if name == IDAT || name == fdAT {
            source.seek_relative(len.into())?;
            chunks.pop_if(|last| last.name == name);
        } else {
            source.take(len.into()).read_to_end(&mut data)?;
        }
        source.seek_relative(4)?;
        chunks.push(Chunk { name, data });
    }
}

/// The data of the `IDAT` chunks of a file that we have just encoded.
pub(super) fn pixel_data(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = &file[8..];
    std::iter::from_fn(move || {
        let len = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        let chunk = rest.split_off(..len + 12)?;
        Some((&chunk[4..8], &chunk[8..8 + len]))
    })
    .filter_map(|(name, data)| (name == IDAT.0).then_some(data))
}

/// Whether a chunk still holds once the pixels have changed.
pub(super) fn outlives_pixels(name: ChunkType) -> bool {
    const KNOWN: [&[u8; 4]; 17] = [
        b"IDAT", b"fdAT", b"acTL", b"fcTL", b"PLTE", b"tRNS", b"bKGD", b"sBIT", b"sPLT", b"gAMA",
        b"cHRM", b"sRGB", b"iCCP", b"cICP", b"mDCV", b"sCAL", b"pCAL",
    ];
    KNOWN.contains(&&name.0) || png::chunk::safe_to_copy(name)
}
