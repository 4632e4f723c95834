//! TIFF files, with every tag kept that is still true of the new file.

mod chain;
mod decode;
mod directory;
mod meaning;
mod tag;
mod write;

use super::Source;
use super::limits::Allowance;
use super::page::Page;
use super::view::View;
use crate::Problem;
use crate::scalar::Endian;
use chain::Chain;
use directory::{Dialect, Directory};
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

/// All of a TIFF file but its pages.
#[derive(Clone, Debug)]
pub(super) struct Form {
    order: Endian,
    dialect: Dialect,
    /// One for each page, or one alone for frames that lie end to end.
    directories: Vec<Directory>,
    is_compressed: bool,
}

pub(super) fn read(
    mut source: Source,
    mut allowance: Allowance,
) -> Result<(Vec<Page>, Form), Problem> {
    let mut chain = Chain::new(&mut source, allowance.file_len())?;
    let (order, dialect) = (chain.order, chain.dialect);
    let mut directories = Vec::new();
    while let Some(directory) = chain.next()? {
        if directory.has(tag::SUB_IMAGES) && directory.number(tag::SUBFILE_TYPE) == Some(1) {
            return Err(unsupported("the image behind a preview, as in a camera's raw file"));
        }
        allowance.claim(directory.layout()?, 1, directory.best_ratio()?)?;
        directories.push(directory);
    }
    let is_compressed = directories.iter().any(|d| d.compression() != tag::compression::NONE);
    let source = Mutex::new(source);
    let page = |directory| decode::decode(&source, allowance.file_len(), directory);
    let mut pages = if is_compressed {
        decode::in_parallel(directories.iter().collect(), page)?
    } else {
        directories.iter().map(page).collect::<Result<_, _>>()?
    };
    let mut source = source.into_inner().unwrap_or_else(PoisonError::into_inner);
    match &directories[..] {
        [] => return Err(damaged("it has no pages")),
        [only] => {
            read_frames(&mut source, allowance, only, &mut pages)?;
            if only.has(tag::METAMORPH_FRAMES) {
                // That tag cannot be kept, so each frame needs a directory.
                directories = vec![only.clone(); pages.len()];
            }
        }
        _ => {}
    }
    let mut resolved = Vec::with_capacity(pages.len());
    let shared = directories[0].clone();
    for (at, page) in pages.into_iter().enumerate() {
        resolved.push(match directories.get_mut(at) {
            Some(directory) => directory.resolve_colours(page)?,
            None => shared.clone().resolve_colours(page)?,
        });
    }
    directories.iter_mut().for_each(|d| d.retain(&|tag| !tag::is_bound_to_file(tag)));
    Ok((resolved, Form { order, dialect, directories, is_compressed }))
}

/// Adds the frames that follow the first one of a file with `only` one directory.
fn read_frames(
    source: &mut Source,
    mut allowance: Allowance,
    only: &Directory,
    pages: &mut Vec<Page>,
) -> Result<(), Problem> {
    let layout = pages[0].layout();
    let frames = only.frames(layout.samples());
    if frames == 1 {
        return Ok(());
    }
    let is_plain = only.compression() == tag::compression::NONE && !layout.is_packed();
    let Some(start) = only.number(tag::STRIP_OFFSETS).filter(|_| is_plain) else {
        // A program that compresses one frame of a stack may leave it the stack's description.
        let is_stack = only.has(tag::METAMORPH_FRAMES);
        return if is_stack { Err(unsupported("a compressed MetaMorph stack")) } else { Ok(()) };
    };
    let len = pages[0].bytes().len() as u64;
    let room = allowance.file_len().saturating_sub(start) / len;
    if room < frames {
        return Err(Problem::Format(format!(
            "its description promises {frames} frames, but the file ends after {room}"
        )));
    }
    allowance.claim(layout, frames - 1, 1)?;
    chain::seek(source, start + len)?;
    for _ in 1..frames {
        let mut page = Page::blank(layout, only.view())?;
        page.fill(source, only.order)?;
        pages.push(page);
    }
    Ok(())
}

/// The view that an EXIF block asks for. Viewers ignore a block that they cannot read.
pub(super) fn exif_view(block: &[u8]) -> View {
    let chain = Chain::new(std::io::Cursor::new(block), block.len() as u64);
    let first = chain.and_then(|mut chain| chain.next()).ok().flatten();
    View::oriented(first.and_then(|first| first.number(tag::ORIENTATION)).unwrap_or(1))
}

fn damaged(cause: impl Display) -> Problem {
    Problem::Format(format!("a damaged TIFF file: {cause}"))
}

fn unsupported(what: impl Display) -> Problem {
    Problem::Format(format!("we do not read TIFF files with {what}; save it as a plain TIFF"))
}
