//! The numbers of the tags that we look at, and of their values.

pub(super) const SUBFILE_TYPE: u16 = 254;
pub(super) const WIDTH: u16 = 256;
pub(super) const HEIGHT: u16 = 257;
pub(super) const BITS: u16 = 258;
pub(super) const COMPRESSION: u16 = 259;
pub(super) const PHOTOMETRIC: u16 = 262;
pub(super) const FILL_ORDER: u16 = 266;
pub(super) const DESCRIPTION: u16 = 270;
pub(super) const STRIP_OFFSETS: u16 = 273;
pub(super) const ORIENTATION: u16 = 274;
pub(super) const SAMPLES: u16 = 277;
pub(super) const STRIP_ROWS: u16 = 278;
pub(super) const STRIP_BYTES: u16 = 279;
pub(super) const PLANAR: u16 = 284;
pub(super) const PREDICTOR: u16 = 317;
pub(super) const COLOUR_MAP: u16 = 320;
pub(super) const TILE_WIDTH: u16 = 322;
pub(super) const TILE_HEIGHT: u16 = 323;
pub(super) const TILE_OFFSETS: u16 = 324;
pub(super) const TILE_BYTES: u16 = 325;
pub(super) const SUB_IMAGES: u16 = 330;
pub(super) const EXTRA_SAMPLES: u16 = 338;
pub(super) const SAMPLE_FORMAT: u16 = 339;
pub(super) const JPEG_TABLES: u16 = 347;
pub(super) const SUBSAMPLING: u16 = 530;
/// Has one value for each frame of a MetaMorph stack.
pub(super) const METAMORPH_FRAMES: u16 = 33629;
pub(super) const EXIF: u16 = 34665;
pub(super) const ICC_PROFILE: u16 = 34675;
pub(super) const GPS: u16 = 34853;
pub(super) const IMAGE_DEPTH: u16 = 32997;

/// Whether a tag would be false in a new file, since it describes the old one's coding or
/// holds offsets into it.
pub(super) fn is_bound_to_file(tag: u16) -> bool {
    matches!(
        tag,
        COMPRESSION | PREDICTOR | FILL_ORDER | JPEG_TABLES | SUB_IMAGES
        | STRIP_OFFSETS | STRIP_ROWS | STRIP_BYTES
        | TILE_WIDTH | TILE_HEIGHT | TILE_OFFSETS | TILE_BYTES
        | 288 | 289 // Free space
        | 512..=521 // Old JPEG coding
        | 32998 // Tile depth
        | 33560 // Olympus SIS
        | 33628..=33631 // MetaMorph
        | 34412 // Zeiss LSM
        | 37500 // Maker's note
        | 37724 // Photoshop's layers, which would hide the new pixels
        | 40965 // Interoperability directory
    )
}

pub(super) mod compression {
    pub(crate) const NONE: u64 = 1;
    pub(crate) const LZW: u64 = 5;
    pub(crate) const JPEG: u64 = 7;
    pub(crate) const DEFLATE: u64 = 8;
    pub(crate) const PACKBITS: u64 = 32773;
    pub(crate) const OLD_DEFLATE: u64 = 32946;
}

pub(super) mod photometric {
    pub(crate) const WHITE_IS_ZERO: u64 = 0;
    pub(crate) const BLACK_IS_ZERO: u64 = 1;
    pub(crate) const RGB: u64 = 2;
    pub(crate) const PALETTE: u64 = 3;
    pub(crate) const MASK: u64 = 4;
    pub(crate) const INKS: u64 = 5;
    pub(crate) const YCBCR: u64 = 6;
}
