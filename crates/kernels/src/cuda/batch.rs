//! Where batches come from.

use super::driver::{Arguments, Error, Launch, Span, Stream};
use super::{Model, Orders};

/// Who makes the batches.
#[derive(Clone, Copy, Debug)]
pub enum Supply<'a> {
    /// The device, by putting noise on these examples. They stay there if they take under half of
    /// its free memory, and else the host sends each batch's. The results are the same.
    Noisy {
        /// The clean examples, one after another.
        examples: Stored<'a>,
        /// The kind of noise.
        noise: Corruption,
        /// Its level.
        level: f32,
        /// Whether a target is a class, and not the clean example.
        labelled: bool,
    },
    /// The host.
    Made,
}

/// The values of examples.
#[derive(Clone, Copy, Debug)]
pub enum Stored<'a> {
    /// From 0 to 255, for 0 to 1.
    Bytes(&'a [u8]),
    /// As they are.
    Floats(&'a [f32]),
}

/// A kind of noise of `limpid-data`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "that crate defines them")]
pub enum Corruption {
    None,
    Gaussian,
    Clipped,
    Mask,
    Poisson,
    SaltPepper,
}

/// What the host writes for one batch. The parts that the device does not need are empty.
#[derive(Debug)]
pub struct Slot<'a> {
    /// Which examples.
    pub indices: &'a mut [u32],
    /// Their classes.
    pub labels: &'a mut [u32],
    /// Their clean values.
    pub clean: &'a mut [f32],
    /// Finished inputs.
    pub inputs: &'a mut [f32],
    /// Finished targets.
    pub targets: &'a mut [f32],
    /// How much each finished example counts in the gradient.
    pub weights: &'a mut [f32],
}

/// One update's part of the device's memory.
pub(super) struct Batch {
    pub orders: Span,
    pub inputs: Span,
    pub targets: Span,
    pub weights: Span,
    pub losses: Span,
}

/// The batches of up to `capacity` updates.
#[derive(Debug)]
pub(super) struct Feed {
    pub capacity: usize,
    batch: usize,
    widths: (usize, usize),
    /// The kernel and its level, if the device makes the batches.
    draw: Option<(String, f32)>,
    resident: Span,
    resident_count: usize,
    orders: Span,
    indices: Span,
    labels: Span,
    clean: Span,
    inputs: Span,
    targets: Span,
    weights: Span,
    pub losses: Span,
    nothing: Span,
}

impl Feed {
    pub(super) const INBOUND: usize = 7;

    pub(super) fn new(
        stream: &Stream,
        model: &Model,
        supply: Supply,
        batch: usize,
        capacity: usize,
    ) -> Result<Self, Error> {
        let widths = model.widths();
        let each = |width: usize| stream.scratch((capacity * batch).saturating_mul(width));
        let (mut resident, mut values, mut draw, mut classes) = (Span::default(), 0, None, false);
        if let Supply::Noisy { examples, noise, level, labelled } = supply {
            let (bytes, size, name) = match examples {
                Stored::Bytes(bytes) => (bytes, 1, "unsigned char"),
                Stored::Floats(floats) => (bytemuck::cast_slice(floats), 4, "float"),
            };
            let countable = bytes.len() / size / widths.0 <= i32::MAX as usize;
            if countable && bytes.len() <= stream.free_bytes()? / 2 {
                (resident, values) = (stream.upload(bytes)?, bytes.len() / size);
            }
            let name = if values > 0 { name } else { "float" };
            (draw, classes) =
                (Some((format!("Draw<{name}, Corruption::{noise:?}>"), level)), labelled);
        }
        Ok(Self {
            capacity,
            batch,
            widths,
            resident,
            resident_count: values / widths.0,
            orders: stream.scratch(capacity * Orders::WORDS)?,
            indices: each((values > 0).into())?,
            labels: each(classes.into())?,
            clean: each(if draw.is_some() && values == 0 { widths.0 } else { 0 })?,
            inputs: each(widths.0)?,
            targets: each(widths.1)?,
            weights: each(draw.is_none().into())?,
            losses: each(1)?,
            nothing: Span::default(),
            draw,
        })
    }

    /// What the host fills: the orders, and then the parts of a [`Slot`].
    pub(super) fn inbound(&self) -> [&Span; Self::INBOUND] {
        let [inputs, targets] =
            if self.draw.is_some() { [&self.nothing; 2] } else { [&self.inputs, &self.targets] };
        [&self.orders, &self.indices, &self.labels, &self.clean, inputs, targets, &self.weights]
    }

    /// Writes the orders of `update` to the host's copy of [`inbound`](Self::inbound), and gives the rest.
    pub(super) fn slot<'a>(
        &self,
        inbox: [&'a mut [f32]; Self::INBOUND],
        update: usize,
        orders: &Orders,
    ) -> Slot<'a> {
        let [words, indices, labels, clean, inputs, targets, weights] = inbox.map(|all| {
            let len = all.len() / self.capacity;
            &mut all[update * len..][..len]
        });
        let [words, indices, labels] = [words, indices, labels].map(bytemuck::cast_slice_mut);
        words.copy_from_slice(&orders.words());
        Slot { indices, labels, clean, inputs, targets, weights }
    }

    /// Makes the first `updates` batches.
    pub(super) fn draw(&self, updates: usize) -> Option<Launch> {
        let (kernel, level) = self.draw.as_ref()?;
        let examples = if self.resident_count > 0 { &self.resident } else { &self.clean };
        let arguments = Arguments::new()
            .spans([
                &self.orders,
                examples,
                &self.indices,
                &self.labels,
                &self.inputs,
                &self.targets,
            ])
            .ints([self.resident_count, self.batch, self.widths.0, self.widths.1])
            .floats([*level]);
        Some(Launch::new(kernel, [updates * self.batch, 1, 1], 256, arguments))
    }

    pub(super) fn batch(&self, update: usize) -> Batch {
        let [orders, inputs, targets, weights, losses] =
            [&self.orders, &self.inputs, &self.targets, &self.weights, &self.losses]
                .map(|all| all.share(update, self.capacity));
        Batch { orders, inputs, targets, weights, losses }
    }
}
