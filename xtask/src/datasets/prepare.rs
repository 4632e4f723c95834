//! Splitting a table without leaks, and scaling it by its training rows.

use super::Dataset;
use anyhow::{Result, ensure};
use limpid_data::{Examples, Labelled};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Train,
    Validation,
    Test,
}

/// Deals whole groups out to the parts by `pattern`, over and over. Each class has a turn of its
/// own, and a group counts for the class of its first row.
pub(super) fn deal(groups: &[usize], classes: &[usize], pattern: &[Part]) -> Vec<Part> {
    let (mut parts, mut turns) = (HashMap::new(), HashMap::<usize, usize>::new());
    let part_of = |(&group, &class)| {
        *parts.entry(group).or_insert_with(|| {
            let turn = turns.entry(class).or_default();
            *turn += 1;
            pattern[(*turn - 1) % pattern.len()]
        })
    };
    groups.iter().zip(classes).map(part_of).collect()
}

pub(super) fn select(rows: &Labelled, parts: &[Part], part: Part) -> Result<Labelled> {
    ensure!(
        parts.contains(&part),
        "too few rows or groups in each class to split into training, validation and test sets"
    );
    Ok(rows.select((0..parts.len()).filter(|&row| parts[row] == part))?)
}

/// Maps each column's 1st to 99th percentile in the training rows onto 0 to 1, and clips the rest.
/// The least and greatest values would let a few outliers squeeze a column flat.
pub(super) fn scaled(
    name: &str,
    note: &str,
    [train, validation, test]: [Labelled; 3],
) -> Result<Dataset> {
    let all = |rows: &Labelled| rows.examples().values(0..rows.examples().count());
    let (shape, values) = (train.examples().shape(), all(&train)?);
    ensure!(test.examples().shape() == shape, "the training and test rows differ in length");
    let range = |column: usize| {
        let mut sorted: Vec<f64> =
            values[column..].iter().step_by(shape.values()).map(|&value| value.into()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        // A rare feature is constant between the percentiles.
        let ranges =
            [sorted.len() / 100, 0].map(|tail| (sorted[tail], sorted[sorted.len() - 1 - tail]));
        ranges.into_iter().find(|(low, high)| low < high).unwrap_or((sorted[0], f64::INFINITY))
    };
    let ranges: Vec<_> = (0..shape.values()).map(range).collect();
    let scale = |rows: Labelled| -> Result<Labelled> {
        let mut values = all(&rows)?;
        for (value, (low, high)) in values.iter_mut().zip(ranges.iter().cycle()) {
            *value = ((f64::from(*value) - low) / (high - low)).clamp(0.0, 1.0) as f32;
        }
        Ok(Labelled::new(Examples::from_floats(shape, values)?, rows.labels().to_vec())?)
    };
    Ok(Dataset {
        name: name.into(),
        note: note.into(),
        train: scale(train)?,
        validation: scale(validation)?,
        test: scale(test)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use limpid_data::Shape;

    #[test]
    fn a_group_stays_in_one_part_and_each_class_reaches_every_part() {
        let (groups, classes) = ([0, 0, 1, 2, 2, 3, 1], [0, 0, 1, 0, 0, 1, 1]);
        let tested: Vec<_> = deal(&groups, &classes, &[Part::Train, Part::Test])
            .iter()
            .map(|&part| part == Part::Test)
            .collect();
        assert_eq!(tested, [false, false, false, true, true, true, false]);
    }

    #[test]
    fn columns_scale_by_the_training_rows_alone() {
        let rows = |values: &[f32]| {
            Labelled::new(
                Examples::from_floats(Shape::flat(3), values.to_vec()).unwrap(),
                vec![0; values.len() / 3],
            )
            .unwrap()
        };
        let (train, test) =
            (rows(&[99.0, -1.0, 7.0, 100.0, 0.0, 7.0, 101.0, 1.0, 7.0]), rows(&[500.0, -0.5, 9.0]));
        let set = scaled("", "", [train, test.clone(), test]).unwrap();
        assert_eq!(
            set.train.examples().values(0..3).unwrap(),
            [0.0, 0.0, 0.0, 0.5, 0.5, 0.0, 1.0, 1.0, 0.0]
        );
        assert_eq!(set.test.examples().values([0]).unwrap(), [1.0, 0.25, 0.0]);
    }
}
