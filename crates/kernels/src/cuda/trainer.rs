//! Queues updates, and sends them off in flights that each replay as one graph.

use super::batch::Feed;
use super::driver::{Error, Launch, Mailbox, Span, Stream};
use super::rules::{Subject, Update};
use super::{Gpu, Model, Orders, Rule, Slot, Supply, Work};
use std::collections::VecDeque;

/// The most values of inputs and targets in a flight, so that they stay in the GPU's cache.
const FLIGHT_VALUES: usize = 1 << 23;
/// The most updates in a flight. Batches that the host makes leave sooner, so that both can work.
const LONGEST_FLIGHT: usize = 64;
const LONGEST_MADE_FLIGHT: usize = 4;

/// What a [`Trainer`] is made for.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// The network.
    pub model: &'a Model,
    /// Its first parameters.
    pub parameters: &'a [f32],
    /// How they are updated.
    pub rule: &'a Rule,
    /// That rule's first state.
    pub state: &'a [f32],
    /// Who makes the batches.
    pub supply: Supply<'a>,
    /// Examples in an update.
    pub batch: usize,
    /// The usual number of updates between two calls of [`Trainer::end_round`].
    pub round: usize,
}

/// What came of a round of updates.
#[derive(Debug)]
pub struct Learnt {
    /// Each example's loss, in order.
    pub losses: Vec<f32>,
    /// The parameters after the last.
    pub parameters: Vec<f32>,
}

/// A batch as the device saw it, and what it made of it.
#[derive(Debug)]
pub struct Gradient {
    /// The inputs, with their noise.
    pub inputs: Vec<f32>,
    /// The targets.
    pub targets: Vec<f32>,
    /// Each example's loss.
    pub losses: Vec<f32>,
    /// The gradient of their mean.
    pub gradient: Vec<f32>,
}

/// Trains one network on the GPU. The host queues updates, and collects them a round at a time.
///
/// The same updates give the same parameters on one kind of GPU, however they are cut into rounds.
pub struct Trainer {
    /// One is filled while the other's flight runs.
    mailboxes: [Mailbox<Vec<Work>, { Feed::INBOUND }, 2>; 2],
    filling: usize,
    staged: Vec<Work>,
    flights: VecDeque<Flight>,
    /// Of the flights that have landed since the last round did.
    losses: Vec<f32>,
    rounds: VecDeque<Learnt>,
    kernels: Kernels,
    parameters: Span,
    state: Span,
    stream: Stream,
}

#[derive(Clone, Copy)]
struct Flight {
    mailbox: usize,
    updates: usize,
    ends_round: bool,
}

struct Kernels {
    feed: Feed,
    update: Update,
    gradient: Span,
}

impl Kernels {
    fn launches(&self, works: &[Work]) -> Vec<Launch> {
        let update = |(i, &work)| self.update.launches(&self.feed.batch(i), work, &self.gradient);
        self.feed
            .draw(works.len())
            .into_iter()
            .chain(works.iter().enumerate().flat_map(update))
            .collect()
    }
}

impl Trainer {
    /// Copies all that it needs to the device, and compiles the kernels.
    pub fn new(gpu: &'static Gpu, setup: Setup) -> Result<Self, Error> {
        let Setup { model, rule, supply, batch, round, .. } = setup;
        assert_eq!(setup.parameters.len(), model.parameters());
        let (stream, (inputs, targets)) = (Stream::new(gpu)?, model.widths());
        let (parameters, state) = (stream.upload(setup.parameters)?, stream.upload(setup.state)?);
        let gradient = stream.scratch(parameters.len())?;
        let subject = Subject {
            stream: &stream,
            model,
            batch,
            parameters: &parameters,
            state: &state,
            gradient: &gradient,
        };
        let update = Update::new(rule, &subject)?;
        let longest =
            if matches!(supply, Supply::Made) { LONGEST_MADE_FLIGHT } else { LONGEST_FLIGHT };
        let most = (FLIGHT_VALUES / batch / (inputs + targets)).clamp(1, longest);
        // Last, since the examples take their share of the memory that is left.
        let feed = Feed::new(&stream, model, supply, batch, round.div_ceil(round.div_ceil(most)))?;
        let mailbox = || Mailbox::new(&stream, feed.inbound(), [&feed.losses, &parameters]);
        let mailboxes = [mailbox()?, mailbox()?];

        let kernels = Kernels { feed, update, gradient };
        let kinds = [false, true].map(|on_host| kernels.launches(&[Work { probe: true, on_host }]));
        gpu.kernels(&[kinds.concat(), mailboxes[0].copies()].concat())?;
        Ok(Self {
            mailboxes,
            filling: 0,
            staged: Vec::new(),
            flights: VecDeque::new(),
            losses: Vec::new(),
            rounds: VecDeque::new(),
            kernels,
            parameters,
            state,
            stream,
        })
    }

    /// Whether a block takes each image through the whole pass.
    pub fn is_fused(&self) -> bool {
        self.kernels.update.engine().is_some_and(|engine| engine.is_fused())
    }

    /// Whether the device has work left.
    pub fn is_busy(&self) -> bool {
        self.flights.back().is_some_and(|flight| self.mailboxes[flight.mailbox].is_busy())
    }

    /// Queues an update, whose batch the caller is to write. If the work is [`Work::on_host`],
    /// [`step_on_host`](Self::step_on_host) must follow.
    pub fn push(&mut self, orders: &Orders, work: Work) -> Result<Slot<'_>, Error> {
        if self.staged.len() == self.kernels.feed.capacity {
            self.send(false)?;
        }
        while self.flights.iter().any(|flight| flight.mailbox == self.filling) {
            self.land()?;
        }
        self.staged.push(work);
        let (inbox, _) = self.mailboxes[self.filling].open()?;
        Ok(self.kernels.feed.slot(inbox, self.staged.len() - 1, orders))
    }

    /// Waits for the latest update's gradient, and lets `step` take it, with the batch's losses, to
    /// the parameters and the state.
    pub fn step_on_host<T>(
        &mut self,
        step: impl FnOnce(&mut [f32], &mut Vec<f32>, &[f32], &[f32]) -> T,
    ) -> Result<T, Error> {
        self.finish()?;
        let (mut parameters, mut state) = (self.stream.read(&self.parameters)?, self.state()?);
        let losses = &self.losses[self.losses.len() - self.batch()..];
        let result =
            step(&mut parameters, &mut state, &self.stream.read(&self.kernels.gradient)?, losses);
        self.stream.write(&self.parameters, &parameters)?;
        self.stream.write(&self.state, &state).map(|()| result)
    }

    /// Sends off the queued updates, as the end of a round.
    pub fn end_round(&mut self) -> Result<(), Error> {
        if !self.staged.is_empty() {
            return self.send(true);
        }
        self.finish()?;
        let parameters = self.stream.read(&self.parameters)?;
        self.rounds.push_back(Learnt { losses: std::mem::take(&mut self.losses), parameters });
        Ok(())
    }

    /// Waits for the oldest round that has ended and was not yet collected. There must be one.
    pub fn collect(&mut self) -> Result<Learnt, Error> {
        loop {
            match self.rounds.pop_front() {
                Some(learnt) => return Ok(learnt),
                None => self.land()?,
            }
        }
    }

    /// Waits for the updates that were sent, and gives the rule's state after them.
    pub fn state(&self) -> Result<Vec<f32>, Error> {
        self.stream.read(&self.state)
    }

    /// Before any update: takes the batch that `write` gives through a network with other
    /// `parameters`, and changes nothing. `None` for a rule that needs no gradient.
    pub fn rehearse(
        &mut self,
        parameters: &[f32],
        seed: u64,
        write: impl FnOnce(Slot),
    ) -> Result<Option<Gradient>, Error> {
        if self.kernels.update.engine().is_none() {
            return Ok(None);
        }
        let own = self.stream.read(&self.parameters)?;
        self.stream.write(&self.parameters, parameters)?;
        write(
            self.push(&Orders { seed, ..Orders::default() }, Work { probe: false, on_host: true })?,
        );
        self.finish()?;
        self.stream.write(&self.parameters, &own)?;
        let batch = self.kernels.feed.batch(0);
        Ok(Some(Gradient {
            inputs: self.stream.read(&batch.inputs)?,
            targets: self.stream.read(&batch.targets)?,
            losses: std::mem::take(&mut self.losses),
            gradient: self.stream.read(&self.kernels.gradient)?,
        }))
    }

    fn batch(&self) -> usize {
        self.kernels.feed.losses.len() / self.kernels.feed.capacity
    }

    fn send(&mut self, ends_round: bool) -> Result<(), Error> {
        let (mailbox, works) = (self.filling, std::mem::take(&mut self.staged));
        self.flights.push_back(Flight { mailbox, updates: works.len(), ends_round });
        self.filling = 1 - mailbox;
        // Only the end of a round needs the parameters.
        let deliveries = if ends_round { 2 } else { 1 };
        self.mailboxes[mailbox]
            .send(&self.stream, works, deliveries, |works| self.kernels.launches(works))
    }

    fn land(&mut self) -> Result<(), Error> {
        let (flight, batch) = (self.flights[0], self.batch());
        let (_, [losses, parameters]) = self.mailboxes[flight.mailbox].open()?;
        self.flights.pop_front();
        self.losses.extend(&losses[..flight.updates * batch]);
        if flight.ends_round {
            let losses = std::mem::take(&mut self.losses);
            self.rounds.push_back(Learnt { losses, parameters: parameters.to_vec() });
        }
        Ok(())
    }

    /// Sends what is queued, and waits for everything.
    fn finish(&mut self) -> Result<(), Error> {
        if !self.staged.is_empty() {
            self.send(false)?;
        }
        while !self.flights.is_empty() {
            self.land()?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Trainer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Trainer").field("fused", &self.is_fused()).finish_non_exhaustive()
    }
}
