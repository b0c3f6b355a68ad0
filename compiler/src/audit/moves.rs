//! Checks the steps of a parallel move by running them on symbols.

use arbitrary::Unstructured;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::Violation;
use crate::FaultSet;
use crate::edges::{Move, ParallelMove, Place, Source};
use crate::mir::{Class, Operand, Register, RegisterSet, Var};

/// Where a place's contents were at the start, and how many of their bytes have come along.
type Contents = (Source, u32);
const WHOLE: u32 = 16;

pub fn check(parallel: &ParallelMove, steps: &[Move]) -> Result<(), Violation> {
    let mut changed = FxHashMap::<Place, Contents>::default();
    let contents = |changed: &FxHashMap<_, _>, source| match source {
        Source::Place(place) => changed.get(&place).copied().unwrap_or((source, WHOLE)),
        Source::Constant(_) => (source, WHOLE),
    };
    for step in steps {
        let (origin, bytes) = contents(&changed, step.from);
        changed.insert(step.to, (origin, bytes.min(step.class.slot_size())));
    }
    let has_arrived = |each: &Move| {
        let (origin, bytes) = contents(&changed, Source::Place(each.to));
        origin == each.from && bytes >= each.class.slot_size()
    };
    let all_arrived = parallel.moves.iter().all(has_arrived);

    parallel.moves.iter().for_each(|each| _ = changed.remove(&each.to));
    let is_unharmed = |(&place, &(origin, bytes)): (&Place, &Contents)| match place {
        Place::Rescue | Place::Spill => true,
        Place::Register(register) => {
            let size = if Register::XMM.contains(register) { WHOLE } else { 4 };
            parallel.free.contains(register) || (origin, bytes) == (Source::Place(place), size)
        }
        Place::Slot(_) => false,
    };
    let is_right = all_arrived && changed.iter().all(is_unharmed) && steps.iter().all(is_encodable);
    if is_right { Ok(()) } else { Err(Violation::WrongMove) }
}

fn is_encodable(step: &Move) -> bool {
    let fits = |register| Register::XMM.contains(register) == step.class.is_xmm();
    match (step.to, step.from) {
        (Place::Register(to), Source::Place(Place::Register(from))) => fits(to) && fits(from),
        (Place::Register(register), _) | (_, Source::Place(Place::Register(register))) => {
            fits(register)
        }
        (_, Source::Constant(constant)) => constant.is_immediate() && !step.class.is_xmm(),
        (_, Source::Place(_)) => false,
    }
}

/// Makes a parallel move out of any bytes, orders it with `faults` planted, and checks the steps.
pub fn check_arbitrary_moves(bytes: &mut Unstructured, faults: FaultSet) -> Result<(), Violation> {
    let parallel = arbitrary_move(bytes).expect("choosing from a list that is not empty succeeds");
    let mut steps = Vec::new();
    parallel.order(faults, &mut steps);
    check(&parallel, &steps)
}

fn arbitrary_move(bytes: &mut Unstructured) -> arbitrary::Result<ParallelMove> {
    // Few places for many moves, so that cycles and shared sources are common.
    let mut places = Vec::new();
    let mut free = RegisterSet::new();
    let slots = (0..bytes.int_in_range(1..=8)?).map(|number| Place::Slot(Var::new(number)));
    for place in (RegisterSet::all() - Register::Esp).iter().map(Place::Register).chain(slots) {
        let class = *bytes.choose(match place {
            Place::Register(register) if Register::XMM.contains(register) => &Class::VARIANTS[3..],
            Place::Register(_) => &Class::VARIANTS[..3],
            _ => Class::VARIANTS,
        })?;
        match (place, bytes.int_in_range(0..=7)?) {
            (Place::Register(register), 0) => free |= register,
            (Place::Register(_), 1..=3) => {}
            _ => places.push((place, class)),
        }
    }
    let mut moves = Vec::new();
    for &(to, own_class) in &places {
        // A register takes any class of its kind, but a slot has a size.
        let suits = |class: Class| match to {
            Place::Register(_) => class.is_xmm() == own_class.is_xmm(),
            _ => class.is_xmm() == own_class.is_xmm() && class.slot_size() == own_class.slot_size(),
        };
        let sources: Vec<_> = places.iter().filter(|(_, class)| suits(*class)).collect();
        let &&(from, class) = bytes.choose(&sources)?;
        match bytes.int_in_range(0..=7)? {
            0 => {}
            1 => moves.push(Move { class, to, from: Source::Constant(Operand::Imm(0)) }),
            _ => moves.push(Move { class, to, from: Source::Place(from) }),
        }
    }
    Ok(ParallelMove { moves, free })
}
