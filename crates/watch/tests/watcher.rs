//! Streams whose truth is known. `cargo xtask bench watch` measures the rates.

use limpid_watch::{Change, Error, Event, Watcher};
use rand::{RngExt, SeedableRng};
use rand_distr::{StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Normal rows in which columns 0 to 2, 3 to 5 and so on are correlated by `share`.
fn stream(rows: usize, columns: usize, share: f64) -> Vec<Vec<f64>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut normals = || (0..columns).map(|_| rng.sample(StandardNormal)).collect::<Vec<f64>>();
    let row = |_| {
        let (shared, own) = (normals(), normals());
        (0..columns)
            .map(|at| share.sqrt() * shared[at / 3] + (1.0 - share).sqrt() * own[at])
            .collect()
    };
    (0..rows).map(row).collect()
}

fn feed(watcher: &mut Watcher, rows: &[Vec<f64>]) -> Vec<Event> {
    rows.iter().flat_map(|row| watcher.push(row).unwrap()).collect()
}

fn events(rows: &[Vec<f64>]) -> Vec<Event> {
    feed(&mut Watcher::new(rows[0].len()).unwrap(), rows)
}

/// Applies `change` after row 1,500, and expects one drift soon after.
#[track_caller]
fn check_drift(
    mut rows: Vec<Vec<f64>>,
    change: impl Fn(&mut [f64]),
    columns: &[usize],
    kind: Change,
) {
    rows[1500..].iter_mut().for_each(|row| change(row));
    let events = events(&rows);
    let drifts: Vec<_> = events.iter().filter(|event| matches!(event, Event::Drift(_))).collect();
    let [Event::Drift(drift)] = drifts[..] else { panic!("{events:?}") };
    assert!((1501..=1700).contains(&drift.row) && drift.since.abs_diff(1501) < 70, "{drift:?}");
    let expected = columns.iter().map(|&column| (column, kind));
    assert!(drift.moved.iter().map(|moved| (moved.column, moved.change)).eq(expected), "{drift:?}");
    assert!(events.len() <= 4, "{events:?}");
}

#[test]
fn a_shift_of_any_size_is_one_drift_that_names_its_columns() {
    for share in [0.0, 0.95] {
        for size in [1.0, 1000.0] {
            let shift = |row: &mut [f64]| row[3..6].iter_mut().for_each(|value| *value += size);
            check_drift(stream(3000, 30, share), shift, &[3, 4, 5], Change::Rise);
        }
    }
    check_drift(stream(3000, 1, 0.0), |row| row[0] -= 1.0, &[0], Change::Fall);
    check_drift(stream(1800, 130, 0.5), |row| row[129] -= 2.0, &[129], Change::Fall);
}

#[test]
fn changes_of_spread_and_of_correlation_are_drifts() {
    check_drift(stream(3000, 9, 0.5), |row| row[4] *= 3.0, &[4], Change::Wider);
    check_drift(stream(3000, 9, 0.0), |row| row[4] *= 0.3, &[4], Change::Narrower);
    check_drift(stream(3000, 2, 0.9), |row| row[1] *= -1.0, &[0, 1], Change::Relation);
    check_drift(
        stream(3000, 9, 0.0),
        |row| row[7] = 0.8 * row[2] + 0.6 * row[7],
        &[2, 7],
        Change::Relation,
    );
}

#[test]
fn a_constant_that_moves_is_a_drift() {
    check_drift(vec![vec![5.0]; 3000], |row| row[0] = 0.0, &[0], Change::Fall);
}

#[test]
fn a_ramp_is_one_drift_and_a_burst_is_one_anomaly() {
    let mut rows = stream(4000, 4, 0.0);
    rows.iter_mut()
        .enumerate()
        .for_each(|(at, row)| row[1] += (at.clamp(2000, 3000) - 2000) as f64 / 400.0);
    rows[1000..1005].iter_mut().for_each(|row| row[3] += 9.0);
    let events = events(&rows);
    assert!(matches!(events[..], [Event::Anomaly(_), Event::Drift(_)]), "{events:?}");
}

#[test]
fn each_of_several_steps_is_found() {
    let mut rows = stream(5000, 4, 0.0);
    rows.iter_mut().enumerate().for_each(|(at, row)| row[1] += 2.0 * (at / 500 % 2) as f64);
    let found = events(&rows).into_iter().filter_map(|event| match event {
        Event::Drift(drift) => Some(drift.row / 250),
        Event::Anomaly(_) => None,
    });
    assert_eq!(found.collect::<Vec<_>>(), [2, 4, 6, 8, 10, 12, 14, 16, 18]);
}

#[test]
fn spikes_and_misfits_are_anomalies() {
    let mut rows = stream(3000, 6, 0.98);
    rows[1000][4] = f64::MAX;
    rows[1010][4] = -9.0;
    // Each value is usual, but not beside the other two.
    rows[2500][..3].copy_from_slice(&[-1.0, 2.0, -1.0]);
    let events = events(&rows);
    let [Event::Anomaly(huge), Event::Anomaly(low), Event::Anomaly(misfit)] = &events[..] else {
        panic!("{events:?}")
    };
    assert_eq!((huge.row, &huge.columns[..], low.row), (1001, &[4][..], 1011));
    assert!(
        misfit.row == 2501
            && misfit.columns.contains(&1)
            && misfit.columns.iter().all(|&at| at < 3)
    );
}

#[test]
fn awkward_columns_are_quiet() {
    let (mut rng, heavy) = (Xoshiro256PlusPlus::seed_from_u64(3), StudentT::new(3.0).unwrap());
    let (mut smooth, mut total) = (0.0, 0.0);
    let row = |(at, noise): (usize, Vec<f64>)| {
        (smooth, total) = (0.95 * smooth + noise[0], total + noise[1].abs());
        let gappy = if rng.random_bool(0.3) { f64::NAN } else { noise[2] };
        let (time, flag) = (1.7e9 + at as f64, f64::from(rng.random_bool(0.05)));
        vec![
            smooth,
            total,
            gappy,
            time,
            flag,
            1e9,
            f64::NAN,
            (at % 60) as f64,
            rng.sample(heavy),
            1e-30 * noise[3],
        ]
    };
    let events =
        events(&stream(30_000, 4, 0.0).into_iter().enumerate().map(row).collect::<Vec<_>>());
    // A flag's first two settings are odd, and so is about one heavy-tailed value in 30,000.
    assert!(
        events.len() <= 6 && events.iter().all(|event| matches!(event, Event::Anomaly(_))),
        "{events:?}"
    );
}

#[test]
fn a_saved_watcher_goes_on_exactly() {
    let mut rows = stream(1500, 5, 0.8);
    rows[800..].iter_mut().for_each(|row| row[0] += 1.5);
    let (mut whole, mut broken) = (Watcher::new(5).unwrap(), Watcher::new(5).unwrap());
    let (expected, mut found) = (feed(&mut whole, &rows), Vec::new());
    for part in rows.chunks(41) {
        broken = serde_json::from_str(&serde_json::to_string(&broken).unwrap()).unwrap();
        found.extend(feed(&mut broken, part));
    }
    assert!(!expected.is_empty() && found == expected);
    assert!(serde_json::to_string(&broken).unwrap() == serde_json::to_string(&whole).unwrap());
}

#[test]
fn an_altered_state_is_refused_or_harmless() {
    use serde_json::{Value, json};
    let (rows, mut rng) = (stream(500, 2, 0.8), Xoshiro256PlusPlus::seed_from_u64(1));
    let mut watcher = Watcher::new(2).unwrap();
    feed(&mut watcher, &rows[..400]);
    let (saved, mut refused) = (serde_json::to_value(&watcher).unwrap(), 0);
    for _ in 0..300 {
        let mut state = saved.clone();
        let mut place = &mut state;
        while place.is_object()
            || place.as_array().is_some_and(|items| !items.is_empty() && rng.random_bool(0.8))
        {
            let mut parts: Vec<_> = match place {
                Value::Object(fields) => fields.values_mut().collect(),
                _ => place.as_array_mut().unwrap().iter_mut().collect(),
            };
            place = parts.swap_remove(rng.random_range(0..parts.len()));
        }
        match place {
            Value::Array(items) => items.truncate(items.len() / 2),
            _ => {
                *place = [json!(0), json!(u64::MAX), json!(-1e300), json!(255)]
                    [rng.random_range(0..4)]
                .clone()
            }
        }
        match serde_json::from_value::<Watcher>(state) {
            Ok(mut watcher) => {
                rows[400..].iter().for_each(|row| _ = watcher.push(&[row[0] + 3.0, row[1]]))
            }
            Err(_) => refused += 1,
        }
    }
    assert!((30..270).contains(&refused), "{refused}");
}

#[test]
fn memory_stays_flat() {
    let (rows, mut watcher) = (stream(20_000, 3, 0.5), Watcher::new(3).unwrap());
    feed(&mut watcher, &rows[..5000]);
    let later = allocation_counter::measure(|| drop(feed(&mut watcher, &rows[5000..])));
    // The optimizer frees on other threads a little of what it takes on this one.
    assert!(later.bytes_current < 100_000, "{later:?}");
}

#[test]
fn wrong_sizes_are_refused() {
    assert_eq!(
        [0, 4097].map(|columns| Watcher::new(columns).unwrap_err()),
        [0, 4097].map(Error::Columns)
    );
    let mut watcher = Watcher::new(2).unwrap();
    assert_eq!(
        (watcher.push(&[1.0]), watcher.rows()),
        (Err(Error::RowLength { found: 1, expected: 2 }), 0)
    );
}
