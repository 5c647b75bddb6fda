//! zlib streams: deflated on all threads, and inflated no further than the data goes.

use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush, Inflate, InflateFlush, Status};

use crate::{Code, Diagnostic, Result, parallel};

/// Level 7 comes within about 1% of the size that LLVM gets from level 9, in half the time. Below
/// this size it can be 3% behind.
const LARGEST_AT_LEVEL_9: usize = 64 << 10;
const HEADER: [u8; 2] = [0x78, 0xda];
const WINDOW_BITS: u8 = 15;

/// Compresses `data`, which is not empty, to the pieces of one zlib stream.
///
/// Each block starts from the window before it and ends on a byte boundary, so the blocks are
/// independent jobs that simply concatenate.
pub(crate) fn deflate(data: &[u8]) -> Vec<Vec<u8>> {
    // The block size follows from the data alone, so that the bytes do not depend on the threads.
    let (level, block_size) = if data.len() <= LARGEST_AT_LEVEL_9 { (9, 16 << 10) } else { (7, 128 << 10) };
    let starts: Vec<usize> = (0..data.len()).step_by(block_size).collect();
    let blocks = parallel::map(&starts, |&start| {
        let end = data.len().min(start + block_size);
        let (window, block) = (&data[start.saturating_sub(1 << WINDOW_BITS)..start], &data[start..end]);
        let flush = if end == data.len() { DeflateFlush::Finish } else { DeflateFlush::SyncFlush };
        let mut deflater = Deflate::new(level, false, WINDOW_BITS);
        let mut out = vec![0; zlib_rs::compress_bound(block.len()) + 16];
        deflater.set_dictionary(window).expect("a new raw stream takes a dictionary");
        deflater.compress(block, &mut out, flush).expect("the buffer holds any block");
        out.truncate(deflater.total_out() as usize);
        out.shrink_to_fit();
        (out, adler32(1, block), block.len() as u64)
    });
    let checksum = blocks.iter().fold(1, |sum, &(_, block, length)| adler32_combine(sum, block, length));
    let blocks = blocks.into_iter().map(|(bytes, ..)| bytes);
    [HEADER.to_vec()].into_iter().chain(blocks).chain([checksum.to_be_bytes().to_vec()]).collect()
}

/// Inflates `stream`, which claims to hold `size` bytes. Memory follows the data, not the claim.
pub(crate) fn inflate(stream: &[u8], size: u64) -> Result<Vec<u8>> {
    let damaged = |message: String| Err(Diagnostic::new(Code::BadCompression, message));
    let mut inflater = Inflate::new(true, WINDOW_BITS);
    let mut out = Vec::new();
    loop {
        // One byte beyond the claim shows a stream that goes on.
        let filled = out.len();
        let room = (size.saturating_add(1) - filled as u64).min(1 << 20) as usize;
        out.try_reserve(room)
            .map_err(|_| Diagnostic::new(Code::Limit, format!("no memory to inflate {size} bytes")))?;
        out.resize(filled + room, 0);
        let input = &stream[inflater.total_in() as usize..];
        let status = inflater.decompress(input, &mut out[filled..], InflateFlush::NoFlush);
        out.truncate(inflater.total_out() as usize);
        let length = out.len() as u64;
        match status {
            Err(error) => {
                return damaged(format!(
                    "the zlib stream is damaged: {}",
                    inflater.error_message().unwrap_or(error.as_str())
                ));
            }
            _ if length > size => {
                return damaged(format!("the zlib stream holds more than the stated {size} bytes"));
            }
            Ok(Status::StreamEnd) if length < size => {
                return damaged(format!("the zlib stream holds {length} bytes, not the stated {size}"));
            }
            Ok(Status::StreamEnd) if inflater.total_in() < stream.len() as u64 => {
                return damaged("bytes follow the end of the zlib stream".into());
            }
            Ok(Status::StreamEnd) => return Ok(out),
            Ok(_) if out.len() < filled + room => {
                return damaged(format!("the zlib stream is cut after {length} of {size} bytes"));
            }
            Ok(_) => {}
        }
    }
}
