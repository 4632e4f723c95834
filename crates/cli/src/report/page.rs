//! The report as one HTML page, with no script and nothing to fetch.

use super::chart::Chart;
use super::views::Views;
use super::{Entry, Figure, Report};
use crate::console::count;
use html_escape::encode_safe;
use std::fmt::{self, Display, Formatter};

const MOST_ROWS: usize = 1000;

pub(super) struct Html<'a>(pub &'a Report);

impl Display for Html<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Report { title, curve, entries } = self.0;
        writeln!(
            f,
            r#"<!doctype html><html lang="en"><meta charset="utf-8"><title>Limpid: {title}</title>"#
        )?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(f, "<style>{}</style><h1>{title}</h1>", include_str!("style.css"))?;
        write!(f, "<p>{}.", count(entries.len(), "file"))?;
        if let Some(scores) = Entry::mean_scores(entries) {
            write!(f, " On average, {scores}.")?;
        }
        writeln!(
            f,
            " What was removed should look like noise: an outline in it is detail that was lost.</p>"
        )?;
        for entry in entries {
            entry.views.as_ref().map_or(Ok(()), |views| pictures(f, entry, views))?;
        }
        if let Some(curve) = curve.as_ref().filter(|curve| !curve.losses.is_empty()) {
            let resets = if curve.resets.is_empty() {
                "No detector reset the pods."
            } else {
                "A dashed line marks each reset of the pods."
            };
            writeln!(
                f,
                "<h2>Training loss</h2><p>Means of {}, on a logarithmic scale. {resets}</p>{}",
                count(curve.span() as usize, "step"),
                Chart(curve)
            )?;
        }
        table(f, entries)?;
        writeln!(f, "</html>")
    }
}

fn pictures(f: &mut Formatter, entry: &Entry, views: &Views) -> fmt::Result {
    let Views { shape, whole, pngs, shown: [black, white], removed } = views;
    write!(f, "<h2>{}</h2><p>", encode_safe(&entry.name))?;
    if entry.pages > 1 {
        write!(f, "Page {} of {}. ", entry.pages / 2 + 1, entry.pages)?;
    }
    if (shape.width, shape.height) != (whole.width, whole.height) {
        write!(f, "The middle {} x {} of ", shape.width, shape.height)?;
    }
    write!(
        f,
        "{} x {} pixels, shown from {} to {}.",
        whole.width,
        whole.height,
        Figure(*black),
        Figure(*white)
    )?;
    if let Some(scores) = entry.scores {
        write!(f, " {scores}.")?;
    }
    write!(f, r#"</p><div class="views">"#)?;
    for (png, caption) in
        pngs.iter().zip(["Before", "After", &format!("Removed, ±{}", Figure(*removed))])
    {
        write!(
            f,
            r#"<figure><img alt="{caption}" src="data:image/png;base64,{png}"><figcaption>{caption}</figcaption></figure>"#
        )?;
    }
    writeln!(f, "</div>")
}

fn table(f: &mut Formatter, entries: &[Entry]) -> fmt::Result {
    write!(f, "<h2>Files</h2><table><tr><th>Name<th>Pages<th>Noise deviation")?;
    if entries.iter().any(|entry| entry.scores.is_some()) {
        write!(f, "<th>PSNR before<th>PSNR after<th>SSIM before<th>SSIM after")?;
    }
    for entry in entries.iter().take(MOST_ROWS) {
        write!(f, "\n<tr><td>{}<td>{}<td>", encode_safe(&entry.name), entry.pages)?;
        match entry.noise {
            Some(noise) => write!(f, "{}", Figure(noise))?,
            None => {
                write!(f, "{}", if entry.changed { "not measured" } else { "none; unchanged" })?
            }
        }
        if let Some(scores) = entry.scores {
            write!(
                f,
                "<td>{:.2}<td>{:.2}<td>{:.3}<td>{:.3}",
                scores.psnr_before, scores.psnr, scores.ssim_before, scores.ssim
            )?;
        }
    }
    writeln!(f, "</table>")?;
    match entries.len().saturating_sub(MOST_ROWS) {
        0 => Ok(()),
        more => writeln!(f, "<p>And {more} more, which <code>--json</code> lists.</p>"),
    }
}
