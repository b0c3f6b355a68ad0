//! Ordering the copies of a parallel move, and making each one a machine instruction.
//!
//! Each place is written at most once, so following "who writes my source?" from any move leads to
//! a root or into a cycle. A cycle is broken by rescuing one place's value. What remains is a tree,
//! whose moves run from the leaves inwards.

use smallvec::SmallVec;

use crate::mir::{Class, Operand, Register, RegisterSet, Var};
use crate::{Fault, FaultSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Register(Register),
    Slot(Var),
    /// A slot for the value that breaks a cycle.
    Rescue,
    /// A slot that saves a register while it serves as scratch.
    Spill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Place(Place),
    Constant(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub class: Class,
    pub to: Place,
    pub from: Source,
}

#[derive(Clone, Debug, Default)]
pub struct ParallelMove {
    pub moves: Vec<Move>,
    /// The registers that hold nothing, before or after.
    pub free: RegisterSet,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// On the path to the root that is being sought.
    Visited,
    Scheduled,
}

type List<T> = SmallVec<[T; 16]>;

struct Scheduler<'a> {
    moves: List<Move>,
    states: List<State>,
    /// The indices of the moves, sorted by the place that they read, and by the one they write.
    by_source: List<(Place, usize)>,
    by_target: List<(Place, usize)>,
    faults: FaultSet,
    steps: &'a mut Vec<Move>,
}

impl ParallelMove {
    /// Replaces the contents of `steps`.
    pub fn order(&self, faults: FaultSet, steps: &mut Vec<Move>) {
        steps.clear();
        let moves: List<Move> =
            self.moves.iter().filter(|each| each.from != Source::Place(each.to)).copied().collect();
        let sorted = |place: fn(&Move) -> Option<Place>| {
            let places = moves.iter().enumerate().filter_map(|(at, each)| Some((place(each)?, at)));
            let mut places: List<_> = places.collect();
            places.sort_unstable();
            places
        };
        let (by_source, by_target) = (sorted(Move::source), sorted(|each| Some(each.to)));
        let states = List::from_elem(State::Waiting, moves.len());
        let mut scheduler = Scheduler { moves, states, by_source, by_target, faults, steps };
        for index in 0..scheduler.moves.len() {
            if scheduler.states[index] != State::Scheduled {
                scheduler.schedule_group(index, self.free);
            }
        }
    }
}

impl Move {
    fn source(&self) -> Option<Place> {
        if let Source::Place(place) = self.from { Some(place) } else { None }
    }
}

/// The moves listed under `place`.
fn listed(list: &[(Place, usize)], place: Place) -> impl Iterator<Item = usize> {
    let start = list.partition_point(|(other, _)| *other < place);
    list[start..].iter().take_while(move |(other, _)| *other == place).map(|(_, index)| *index)
}

impl Scheduler<'_> {
    /// Schedules the move at `index`, and all that are connected to it.
    fn schedule_group(&mut self, mut index: usize, mut free: RegisterSet) {
        let (mut tree, rescued) = loop {
            self.states[index] = State::Visited;
            let source = self.moves[index].source();
            let writer = source.and_then(|source| listed(&self.by_target, source).next());
            match writer.map(|writer| (writer, self.states[writer])) {
                Some((writer, State::Waiting)) => index = writer,
                Some((writer, State::Visited)) => {
                    let endangered = self.moves[writer].to;
                    break (self.rescue(endangered, &mut free), Some(endangered));
                }
                _ => break (List::from_elem(index, 1), None),
            }
        };
        tree.iter().for_each(|root| self.states[*root] = State::Scheduled);
        let mut next = 0;
        while let Some(&writer) = tree.get(next) {
            // Nothing need wait to overwrite a place whose value was rescued.
            let target = Some(self.moves[writer].to).filter(|target| Some(*target) != rescued);
            for reader in target.into_iter().flat_map(|target| listed(&self.by_source, target)) {
                if std::mem::replace(&mut self.states[reader], State::Scheduled) != State::Scheduled
                {
                    tree.push(reader);
                }
            }
            next += 1;
        }
        for index in tree.into_iter().rev() {
            self.lower(self.moves[index], free);
        }
    }

    /// Breaks a cycle by saving one of its values. Gives the moves that now read the saved copy.
    fn rescue(&mut self, endangered: Place, free: &mut RegisterSet) -> List<usize> {
        let mut readers: List<usize> = listed(&self.by_source, endangered).collect();
        let class = self.moves[readers[0]].class;
        // One free register stays behind as scratch.
        let rescue = usable(class, *free).nth(1).inspect(|register| *free -= *register);
        let rescue = rescue.map_or(Place::Rescue, Place::Register);
        self.lower(Move { class, to: rescue, from: Source::Place(endangered) }, *free);
        if self.faults.contains(Fault::PhiCycleOneReader) {
            readers.truncate(1);
        }
        readers.iter().for_each(|reader| self.moves[*reader].from = Source::Place(rescue));
        readers
    }

    fn lower(&mut self, each: Move, free: RegisterSet) {
        let Move { class, to, from } = each;
        let is_immediate = |constant: Operand| {
            let counts = !class.is_xmm()
                || (class == Class::Vector && self.faults.contains(Fault::UndefVectorNoScratch));
            constant.is_immediate() && counts
        };
        match (to, from) {
            (Place::Register(_), _) | (_, Source::Place(Place::Register(_))) => {
                self.steps.push(each)
            }
            (_, Source::Constant(constant)) if is_immediate(constant) => self.steps.push(each),
            _ => {
                let unused = usable(class, free).next();
                let scratch = Place::Register(unused.unwrap_or(class.registers()[0]));
                let through =
                    [Move { to: scratch, ..each }, Move { from: Source::Place(scratch), ..each }];
                let class = if class.is_xmm() { Class::Vector } else { Class::Word };
                let save = Move { class, to: Place::Spill, from: Source::Place(scratch) };
                let restore = Move { class, to: scratch, from: Source::Place(Place::Spill) };
                self.steps.extend(unused.is_none().then_some(save));
                self.steps.extend(through);
                self.steps.extend(unused.is_none().then_some(restore));
            }
        }
    }
}

/// The free registers that can carry a value of this class. Bytes move as words.
fn usable(class: Class, free: RegisterSet) -> impl Iterator<Item = Register> {
    let class = if class.is_xmm() { class } else { Class::Word };
    class.registers().iter().copied().filter(move |register| free.contains(*register))
}
