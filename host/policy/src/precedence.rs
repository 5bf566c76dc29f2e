use crate::limits;

/// A partial order on deletion steps, which are numbered in the host's order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precedence {
    /// For each step, the set of all steps that must come before it, directly or not.
    earlier: Vec<u128>,
}

const _: () = assert!(limits::DELETION_STEPS <= u128::BITS as usize);

/// The constraint would close a cycle.
#[derive(Debug)]
pub(crate) struct Cycle;

impl Precedence {
    pub(crate) fn new(steps: usize) -> Option<Self> {
        (steps <= limits::DELETION_STEPS).then(|| Self { earlier: vec![0; steps] })
    }

    pub(crate) fn holds(&self, before: usize, after: usize) -> bool {
        self.earlier[after] & (1 << before) != 0
    }

    pub(crate) fn add(&mut self, before: usize, after: usize) -> Result<(), Cycle> {
        if before == after || self.holds(after, before) {
            return Err(Cycle);
        }
        let gained = self.earlier[before] | (1 << before);
        for step in 0..self.earlier.len() {
            if step == after || self.holds(after, step) {
                self.earlier[step] |= gained;
            }
        }
        Ok(())
    }

    /// Every step once: at each point, the first in the host's order that is free to go.
    pub(crate) fn order(&self) -> impl Iterator<Item = usize> {
        let mut done = 0_u128;
        std::iter::from_fn(move || {
            let is_free = |step: &usize| done & (1 << step) == 0 && self.earlier[*step] & !done == 0;
            let step = (0..self.earlier.len()).find(is_free)?;
            done |= 1 << step;
            Some(step)
        })
    }
}
