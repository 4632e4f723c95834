//! The bounded pool, against a queue.

use std::collections::VecDeque;

use limpid_sampling::{Error, Loss, Pool, Rule, TanhOverDraws, Ticket};
use proptest::{collection::vec, prelude::*};

use crate::support::{assert_close, assert_draws_follow, rng, seeded};

fn tickets<T, S>(pool: &Pool<T, S>) -> Vec<Ticket> {
    pool.iter().map(|(ticket, _)| ticket).collect()
}

/// A pool of three that has seen a to d, and the tickets of a, b and c.
fn turned_over() -> (Pool<char, Loss>, Vec<Ticket>) {
    let mut pool = Pool::with_rule(3, Loss).unwrap();
    "abc".chars().for_each(|example| assert_eq!(pool.push(example), Ok(None)));
    let first = tickets(&pool);
    assert_eq!(pool.push('d'), Ok(Some('a')));
    (pool, first)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn matches_a_queue_on_any_stream(capacity in 1..80_usize, losses in vec(1e-3..3_f32, 1..200)) {
        let (mut pool, mut rng) = (Pool::new(capacity).unwrap(), rng(1));
        // The example, its draws and its score.
        let mut queue = VecDeque::<(u64, u64, f64)>::new();
        for (arrival, loss) in (0..).zip(losses) {
            let leaver = queue.pop_front_if(|_| arrival >= capacity as u64);
            queue.push_back((arrival, 0, 1.0));
            assert_eq!(pool.push(arrival), Ok(leaver.map(|(example, ..)| example)));

            let mut batch = [Ticket::default(); 3];
            pool.fill(&mut rng, &mut batch).unwrap();
            pool.update(&batch, &[loss; 3]).unwrap();
            for ticket in batch {
                assert_eq!(pool.get(ticket), Some(&ticket.arrival()));
                let drawn = queue.iter_mut().find(|entry| entry.0 == ticket.arrival()).unwrap();
                drawn.1 += 1;
                drawn.2 = TanhOverDraws.score(loss, drawn.1);
            }

            assert_eq!(pool.len(), queue.len());
            let total: f64 = queue.iter().map(|entry| entry.2).sum();
            for ((ticket, &example), entry) in pool.iter().zip(&queue) {
                assert_eq!(example, entry.0);
                assert_close(pool.probability(ticket), entry.2 / total);
            }
        }
    }
}

#[test]
fn draws_go_by_pod_and_newcomers_get_the_highest_score() {
    let (mut pool, _) = turned_over();
    pool.update(&tickets(&pool), &[8.0, 2.0, 5.0]).unwrap();
    pool.push('e').unwrap();
    assert_draws_follow(&[0.0, 0.0, 2.0, 5.0, 8.0], |draws| {
        let mut batch = vec![Ticket::default(); draws.len()];
        pool.fill(&mut rng(2), &mut batch).unwrap();
        draws.iter_mut().zip(batch).for_each(|(draw, ticket)| *draw = ticket.arrival() as usize);
    });
    pool.reset();
    pool.push('f').unwrap();
    tickets(&pool).into_iter().for_each(|ticket| assert_close(pool.probability(ticket), 1.0 / 3.0));
}

#[test]
fn a_late_loss_does_not_reach_the_next_example() {
    let (mut pool, first) = turned_over();
    pool.update(&first, &[100.0, 1.0, 2.0]).unwrap();
    assert_eq!((pool.get(first[0]), pool.probability(first[0])), (None, 0.0));
    assert_eq!(pool.probability(first[2]), 0.5);
    let mut importance = [9.0; 3];
    pool.fill_importance(&first, 1.0, &mut importance).unwrap();
    assert_eq!(importance, [0.0, 1.0, 0.5]);
}

#[test]
fn bad_input_is_a_typed_error() {
    let (mut pool, first) = turned_over();
    assert_eq!(pool.update(&first, &[1.0, 9.0, f32::NAN]), Err(Error::InvalidLoss { position: 2 }));
    assert_eq!(pool.update(&first, &[]), Err(Error::LengthMismatch { expected: 3, found: 0 }));
    assert_close(pool.probability(first[1]), 1.0 / 3.0);

    assert!(matches!(Pool::<u8>::new(0), Err(Error::InvalidSetting { name: "capacity", .. })));
    assert_eq!(Pool::<u8>::new(usize::MAX).unwrap_err(), Error::OutOfMemory);
    let empty = Pool::<u8>::new(4).unwrap();
    assert_eq!(empty.fill(&mut rng(1), &mut [Ticket::default()]), Err(Error::Empty));
}
