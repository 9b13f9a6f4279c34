//! One DFA as a table, and how to walk it.

use indexmap::IndexSet;

/// States are numbered breadth first from the start, 0, but those that match come last.
pub(super) struct Table {
    /// Bytes that no state tells apart share a column.
    pub classes: [u8; 256],
    pub columns: usize,
    pub next: Vec<u32>,
    pub first_match: u32,
    /// The ids that match on entering each state.
    pub matches: Lists,
    /// What else matches if the text ends in a state: `id << 1`, plus 1 if a byte before the end.
    pub finals: Lists,
}

/// A list of numbers for each state.
pub(super) struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    fn new<S: Copy>(states: &[S], fill: impl Fn(S, &mut Vec<u32>)) -> Self {
        let mut starts = vec![0];
        let mut items = Vec::new();
        for &state in states {
            fill(state, &mut items);
            starts.push(items.len() as u32);
        }
        Self { starts, items }
    }

    #[inline]
    pub fn of(&self, state: u32) -> &[u32] {
        &self.items[self.starts[state as usize] as usize..self.starts[state as usize + 1] as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

/// Any deterministic automaton.
pub(super) trait Machine {
    type State: Copy + Eq + std::hash::Hash;

    fn start(&self) -> Self::State;
    /// Equal for bytes that no state tells apart.
    fn class(&self, byte: u8) -> u32;
    fn next(&self, state: Self::State, byte: u8) -> Self::State;
    fn matches(&self, state: Self::State, ids: &mut Vec<u32>);
    fn finals(&self, _state: Self::State, _entries: &mut Vec<u32>) {}
}

impl Table {
    /// The states that `machine` can reach, unless they are more than `most_states`.
    pub fn of<M: Machine>(machine: &M, most_states: usize) -> Option<Self> {
        let (mut sorts, mut samples) = (IndexSet::new(), Vec::new());
        let classes = std::array::from_fn(|byte| {
            let (column, is_new) = sorts.insert_full(machine.class(byte as u8));
            samples.extend(is_new.then_some(byte as u8));
            column as u8
        });
        let mut states = IndexSet::with_hasher(foldhash::fast::FixedState::default());
        states.insert(machine.start());
        let mut rows = Vec::new();
        let mut done = 0;
        while let Some(&state) = states.get_index(done) {
            let successors = samples.iter().map(|&byte| machine.next(state, byte));
            rows.extend(successors.map(|next| states.insert_full(next).0 as u32));
            if states.len() > most_states {
                return None;
            }
            done += 1;
        }

        let mut ids = Vec::new();
        let (quiet, matching): (Vec<_>, Vec<_>) = (0..states.len()).partition(|&old| {
            ids.clear();
            machine.matches(states[old], &mut ids);
            ids.is_empty()
        });
        let first_match = quiet.len() as u32;
        let order = [quiet, matching].concat();
        let mut numbers = vec![0; order.len()];
        (0..).zip(&order).for_each(|(new, &old)| numbers[old] = new);
        let columns = samples.len();
        let mut next = Vec::with_capacity(rows.len());
        for row in order.iter().map(|&old| &rows[old * columns..][..columns]) {
            next.extend(row.iter().map(|&old| numbers[old as usize]));
        }
        Some(Self {
            classes,
            columns,
            next,
            first_match,
            matches: Lists::new(&order, |old, ids| machine.matches(states[old], ids)),
            finals: Lists::new(&order, |old, entries| machine.finals(states[old], entries)),
        })
    }

    pub fn states(&self) -> usize {
        self.next.len() / self.columns
    }

    #[inline(always)]
    pub fn step(&self, state: u32, byte: u8) -> u32 {
        self.next[state as usize * self.columns + usize::from(self.classes[usize::from(byte)])]
    }

    /// The ids and ends of what matches because the text stops at `end` in `state`.
    pub fn at_end(&self, state: u32, end: usize) -> impl Iterator<Item = (u32, usize)> {
        let entries = self.finals.of(state).iter();
        entries.map(move |entry| (entry >> 1, end - (entry & 1) as usize))
    }
}

/// Two tables, walked together.
impl Machine for [&Table; 2] {
    type State = [u32; 2];

    fn start(&self) -> [u32; 2] {
        [0, 0]
    }

    fn class(&self, byte: u8) -> u32 {
        u16::from_le_bytes(self.map(|table| table.classes[usize::from(byte)])).into()
    }

    fn next(&self, [a, b]: [u32; 2], byte: u8) -> [u32; 2] {
        [self[0].step(a, byte), self[1].step(b, byte)]
    }

    fn matches(&self, [a, b]: [u32; 2], ids: &mut Vec<u32>) {
        ids.extend(self[0].matches.of(a).iter().chain(self[1].matches.of(b)));
    }

    fn finals(&self, [a, b]: [u32; 2], entries: &mut Vec<u32>) {
        entries.extend(self[0].finals.of(a).iter().chain(self[1].finals.of(b)));
    }
}
