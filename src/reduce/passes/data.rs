//! Edits to globals, constants, arguments and names.

use std::collections::BTreeSet;

use phidiff_ir::{
    Aggregate, Constant, Draft, FuncId, Global, GlobalId, Initializer, Lane, Linkage, Op, Scalar,
    Symbol, Type, Value, ValueData,
};

use crate::reduce::Analysis;
use crate::reduce::edit::{Edit, edit};

/// Finding a constant means walking its initializer, so only this many of each are simplified.
const MAX_INITIALIZER_EDITS: usize = 256;

/// Where a constant stands.
#[derive(Clone, Copy)]
enum Slot {
    Argument(usize),
    Operand(FuncId, Value),
    /// The constant at this position in a global's initializer.
    Initializer(GlobalId, usize),
    Rival,
}

impl Slot {
    fn visit(self, draft: &mut Draft, mut visit: impl FnMut(&mut Constant)) {
        match self {
            Self::Argument(position) => {
                draft
                    .case
                    .calls
                    .iter_mut()
                    .filter_map(|call| call.args.get_mut(position))
                    .for_each(visit);
            }
            Self::Operand(function, value) => {
                if let ValueData::Constant(constant) = &mut draft.body(function).values[value] {
                    visit(constant);
                }
            }
            Self::Initializer(global, position) => {
                let Some(initializer) = &mut draft.case.module.globals[global].initializer else {
                    return;
                };
                let mut positions = 0..;
                initializer.for_each_constant_mut(&mut |constant| {
                    if positions.next() == Some(position) {
                        visit(constant);
                    }
                });
            }
            Self::Rival => draft.case.rival.iter_mut().for_each(|rival| visit(&mut rival.value)),
        }
    }

    fn set_lane(self, ty: Type, index: usize, lane: Lane) -> Edit {
        edit(move |draft| {
            self.visit(draft, |constant| {
                if constant.ty == ty {
                    constant.lanes[index] = lane;
                }
            });
        })
    }
}

/// Every lane of every constant, with its place and the constant's type.
fn lanes(analysis: &Analysis) -> Vec<(Slot, Type, usize, Lane)> {
    let mut lanes = Vec::new();
    let mut add = |slot, constant: &Constant| {
        lanes.extend(
            constant
                .lanes
                .iter()
                .enumerate()
                .map(|(index, lane)| (slot, constant.ty, index, *lane)),
        );
    };
    let args = analysis.case.calls.iter().take(1).flat_map(|call| &call.args);
    args.enumerate().for_each(|(position, arg)| add(Slot::Argument(position), arg));
    analysis.case.rival.iter().for_each(|rival| add(Slot::Rival, &rival.value));
    for (function, body) in analysis.case.module.bodies() {
        let constants =
            body.values.keys().filter_map(|value| Some((value, body.as_constant(value)?)));
        constants.for_each(|(value, constant)| add(Slot::Operand(function, value), constant));
    }
    for (id, global) in &analysis.case.module.globals {
        let mut position = 0;
        if let Some(initializer) = &global.initializer {
            initializer.for_each_constant(&mut |constant| {
                if position < MAX_INITIALIZER_EDITS {
                    add(Slot::Initializer(id, position), constant);
                }
                position += 1;
            });
        }
    }
    lanes
}

pub fn zero_constants(analysis: &Analysis) -> Vec<Edit> {
    let zero = |(slot, ty, index, lane): (Slot, Type, usize, Lane)| {
        let zeroed = match (lane, slot) {
            (Lane::Address { symbol, offset }, Slot::Argument(_) | Slot::Operand(..)) => {
                (offset != 0).then_some(Lane::Address { symbol, offset: 0 })?
            }
            (Lane::Bits(0), _) => return None,
            _ => Lane::Bits(0),
        };
        Some(slot.set_lane(ty, index, zeroed))
    };
    lanes(analysis).into_iter().filter_map(zero).collect()
}

/// Tries one, minus one and the low bits for each number that cannot be zero.
pub fn shorten_constants(analysis: &Analysis) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (slot, ty, index, lane) in lanes(analysis) {
        let Lane::Bits(bits @ 2..) = lane else { continue };
        let shorter = match ty.element() {
            Scalar::FLOAT => vec![1f32.to_bits().into()],
            Scalar::DOUBLE => vec![1f64.to_bits().into()],
            Scalar::Int(width) => {
                vec![1, u128::MAX >> (128 - width), 2, bits & 0xff, bits & 0xffff]
            }
            Scalar::Ptr(_) => Vec::new(),
        };
        edits.extend(shorter.into_iter().map(|bits| slot.set_lane(ty, index, Lane::Bits(bits))));
    }
    edits
}

/// Empties each global, cuts it down to one value of a type that is accessed, or halves it.
pub fn simplify_globals(analysis: &Analysis) -> Vec<Edit> {
    let mut cells = BTreeSet::new();
    let mut contents = Vec::new();
    for (site, body, inst) in analysis.instructions() {
        let accessed = match inst.op {
            Op::Load { .. } | Op::AtomicRmw { .. } => inst.result,
            Op::Store { value, .. } | Op::CmpXchg { expected: value, .. } => Some(value),
            _ => None,
        };
        let Some(value) = accessed else { continue };
        if cells.insert(body.ty(value)) {
            contents.extend([
                Constant::zero(body.ty(value)),
                analysis.constant_for(site.function, body, value),
            ]);
        }
    }
    let mut edits = Vec::new();
    for (id, global) in &analysis.case.module.globals {
        let change =
            |change: fn(&mut Global)| edit(move |draft| change(&mut draft.case.module.globals[id]));
        edits.extend(
            contents.iter().cloned().map(|value| edit(move |draft| make_cell(draft, id, &value))),
        );
        edits.push(change(|global| global.initializer = Some(Initializer::Zero)));
        edits
            .push(change(|global| (global.read_only, global.linkage) = (false, Linkage::External)));
        if let Some(Aggregate::Array(_, length @ 2..)) = global.ty.aggregate() {
            edits.extend((0..length.ilog2()).map(|_| change(halve)));
        }
    }
    edits
}

/// Makes a global one value, to which every address in it then points.
fn make_cell(draft: &mut Draft, id: GlobalId, value: &Constant) {
    let global = &mut draft.case.module.globals[id];
    (global.ty, global.initializer) = (value.ty, Some(Initializer::Value(value.clone())));
    draft
        .case
        .rival
        .iter_mut()
        .filter(|rival| rival.global == id)
        .for_each(|rival| rival.offset = 0);
    draft.case.for_each_constant_mut(|constant| {
        for lane in &mut constant.lanes {
            if let Lane::Address { symbol, offset } = lane
                && *symbol == Symbol::Global(id)
            {
                *offset = 0;
            }
        }
    });
}

fn halve(global: &mut Global) {
    let Some(&Aggregate::Array(element, length)) = global.ty.aggregate() else { return };
    let length = length.div_ceil(2);
    global.ty = Type::array(element, length);
    match &mut global.initializer {
        Some(Initializer::Bytes(bytes)) => bytes.truncate(length as usize),
        Some(Initializer::Aggregate(parts)) => parts.truncate(length as usize),
        _ => {}
    }
}

/// Drops the rival and the noise, and gives everything a plain name.
pub fn simplify_rest(_: &Analysis) -> Vec<Edit> {
    let changes: [fn(&mut Draft); 4] = [
        |draft| draft.case.rival = None,
        |draft| draft.case.noise = 0,
        drop_local_names,
        rename_symbols,
    ];
    changes.into_iter().map(edit).collect()
}

fn drop_local_names(draft: &mut Draft) {
    for body in draft.case.module.functions.values_mut().flat_map(|function| &mut function.body) {
        body.blocks.values_mut().for_each(|block| block.name = None);
        for data in body.values.values_mut() {
            if let ValueData::Variable { name, .. } = data {
                *name = None;
            }
        }
    }
}

fn rename_symbols(draft: &mut Draft) {
    let names = |stem: &'static str| {
        (0..).map(move |n| if n == 0 { stem.into() } else { format!("{stem}{n}") })
    };
    let module = &mut draft.case.module;
    module.globals.values_mut().zip(names("g")).for_each(|(global, name)| global.name = name);
    let (defined, declared): (Vec<_>, _) =
        module.functions.values_mut().partition(|it| it.body.is_some());
    // The entry is usually the last function, and reads best as plain `f`.
    let renamed =
        defined.into_iter().rev().zip(names("f")).chain(declared.into_iter().zip(names("outside")));
    renamed.for_each(|(function, name)| function.name = name);
}
