//! Telling the user how a table was read, and how good its model is.

use crate::console::{Console, count};
use crate::report::Figure;
use anyhow::{Result, anyhow};
use limpid_data::table::{Kind, Role, Sheet, Unused};
use limpid_tables::{Check, Job, Model, Unseen};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// A longer list is cut short for people. `--json` gives all of it.
pub(crate) const LONGEST_LIST: usize = 40;

/// Some of `names`, with commas between. Control characters do not reach the terminal.
pub(crate) fn list(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> =
        names.iter().take(LONGEST_LIST).map(|name| printable(name.as_ref())).collect();
    match names.len().saturating_sub(LONGEST_LIST) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}

/// Says how each column is read: as `model` was trained to, or else as it looks.
pub(crate) fn describe_reading(
    sheet: &Sheet,
    model: Option<&Model>,
    label: Option<usize>,
    console: &Console,
) -> Result<Value> {
    let roles: Option<HashMap<_, _>> = model.map(|model| model.columns().collect());
    let (mut groups, mut columns) = (Vec::<(String, Vec<&str>)>::new(), Vec::new());
    let mut empty = Vec::new();
    for (column, name) in sheet.names().iter().enumerate() {
        let (kind, used) = match roles.as_ref().map(|roles| roles.get(name.as_str())) {
            _ if Some(column) == label => ("label".into(), true),
            Some(Some(Role::Category)) => ("category".into(), true),
            Some(Some(_)) => ("number".into(), true),
            Some(None) => ("not in the model".into(), false),
            None => {
                let hint = "see --numbers, --categories, --ignore and --decimal in --help";
                let kind = sheet.kind(column).map_err(|error| anyhow!("{error}\n  {hint}"))?;
                empty.extend((kind == Kind::Unused(Unused::Empty)).then_some(name));
                (kind.to_string(), !matches!(kind, Kind::Unused(_)))
            }
        };
        columns.push(json!({ "name": name, "kind": kind, "used": used }));
        let heading = if used { kind } else { format!("{kind}, so passed through") };
        match groups.iter_mut().find(|group| group.0 == heading) {
            Some(group) => group.1.push(name),
            None => groups.push((heading, vec![name])),
        }
    }
    let header = if sheet.has_header() { "" } else { ", with no header" };
    let (rows, width) = (count(sheet.rows(), "row"), count(columns.len(), "column"));
    console.note(format_args!("{}: {rows} of {width}{header}", sheet.path().display()));
    for (heading, names) in groups {
        console.note(format_args!("  {heading}: {}", list(&names)));
    }
    if sheet.empty_rows() > 0 {
        console.note(format_args!("  skipped {}", count(sheet.empty_rows(), "empty row")));
    }
    if !empty.is_empty() {
        console
            .warn(format_args!("nothing can be learnt of a wholly empty column: {}", list(&empty)));
    }
    Ok(json!({ "rows": sheet.rows(), "columns": columns }))
}

pub(super) fn warn_of_unseen(Unseen { column, categories, cells }: &Unseen, console: &Console) {
    console.warn(format_args!(
        "{} has {} with a category unseen in training, which the model takes as unknown: {}",
        printable(column),
        count(*cells, "cell"),
        list(categories)
    ));
}

/// Says how well `model` did `job` on the training table's held-out rows.
pub(crate) fn describe_checks(model: &Model, job: Job, console: &Console) -> Value {
    let checks = model.checks(job);
    let categories = model.columns().filter(|(_, role)| *role == Role::Category);
    let categories: HashSet<_> = categories.map(|(name, _)| name).collect();
    let line = |Check { column, error, baseline, .. }: &Check| {
        let (name, percent) = (printable(column), [error, baseline].map(|share| 100.0 * share));
        if job == Job::Classify || categories.contains(column.as_str()) {
            format!(
                "  {name}: {:.1}% wrong; by the commonest category {:.1}%",
                percent[0], percent[1]
            )
        } else {
            format!("  {name}: off by {}; by the column mean {}", Figure(*error), Figure(*baseline))
        }
    };
    // A constant column has no error to improve on, and the ratio of a few errors means little.
    let ratios = checks.iter().filter(|check| check.baseline > 0.0 && check.cells >= 4);
    let ratios: Vec<_> = ratios.map(|check| check.error / check.baseline).collect();
    let relative = (!ratios.is_empty()).then(|| ratios.iter().sum::<f64>() / ratios.len() as f64);
    let cells: usize = checks.iter().map(|check| check.cells).sum();
    console.note(match relative {
        None if cells == 0 => "Too few rows to hold any out, so the error is unknown".to_owned(),
        Some(relative) if job == Job::Impute => format!(
            "Error on {} held out in training: {relative:.2} of that of the column mean",
            count(cells, "cell")
        ),
        _ => format!("Error on {} held out in training:", count(cells, "cell")),
    });
    checks.iter().take(LONGEST_LIST).for_each(|check| console.note(line(check)));
    if checks.len() > LONGEST_LIST {
        console.note(format_args!("  and {} more; --json has all", checks.len() - LONGEST_LIST));
    }
    json!({ "cells": cells, "relative_error": relative, "columns": checks })
}
