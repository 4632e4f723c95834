//! JPEG's colour space, for the two cases that its decoder leaves to us: TIFF strips and YCCK.

/// Turns the first three samples of `pixel` into RGB.
pub(super) fn to_rgb(pixel: &mut [u8]) {
    let (y, cb, cr) =
        (f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
    let rgb = [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb];
    pixel[..3].copy_from_slice(&rgb.map(|value| (value + 0.5) as u8));
}
