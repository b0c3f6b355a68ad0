//! Edits that change a type everywhere at once, so that the program stays well typed.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use phidiff_ir::{
    Body, CastOp, Constant, Draft, Inst, Lane, Op, Scalar, Signature, Terminator, Type, Value,
    ValueData,
};

use crate::reduce::Analysis;
use crate::reduce::edit::{Edit, edit};

/// The most lanes of a vector that are tried as the one scalar.
const MAX_SCALAR_TRIALS: usize = 16;

#[derive(Clone)]
enum Retyping {
    Element {
        from: Scalar,
        to: Scalar,
    },
    /// Keeps some lanes of the vectors that have `count`. One lane becomes a scalar.
    Lanes {
        count: usize,
        kept: Range<usize>,
    },
}

pub fn simplify_types(analysis: &Analysis) -> Vec<Edit> {
    let types = analysis
        .case
        .module
        .bodies()
        .flat_map(|(_, body)| body.values.keys().map(|it| body.ty(it)));
    let types: BTreeSet<_> = types.collect();
    let counts: BTreeSet<_> =
        types.iter().filter(|ty| ty.is_vector()).map(|ty| ty.lanes()).collect();
    let mut retypings = Vec::new();
    for count in counts {
        let single = (0..count.min(MAX_SCALAR_TRIALS)).map(|lane| lane..lane + 1);
        let half = count.next_power_of_two() / 2;
        let halves = [0..half, count - half..count].into_iter().filter(|_| half > 1);
        retypings.extend(single.chain(halves).map(|kept| Retyping::Lanes { count, kept }));
    }
    for from in types.iter().map(|ty| ty.element()).collect::<BTreeSet<_>>() {
        let plainer: &[_] = match from {
            Scalar::I32 | Scalar::Ptr(_) => &[],
            Scalar::FLOAT | Scalar::I1 | Scalar::I8 => &[Scalar::I32],
            Scalar::DOUBLE => &[Scalar::I32, Scalar::FLOAT, Scalar::I64],
            Scalar::Int(_) => &[Scalar::I32, Scalar::I8, Scalar::I16, Scalar::I64, Scalar::I128],
        };
        retypings.extend(plainer.iter().map(|to| Retyping::Element { from, to: *to }));
    }
    retypings.into_iter().map(|retyping| edit(move |draft| retyping.apply(draft))).collect()
}

impl Retyping {
    fn apply(&self, draft: &mut Draft) {
        let args = draft.case.calls.iter_mut().flat_map(|call| &mut call.args);
        args.chain(draft.case.rival.iter_mut().map(|rival| &mut rival.value))
            .for_each(|it| self.constant(it));
        for global in draft.case.module.globals.values_mut() {
            if !global.ty.is_aggregate() {
                global.ty = self.ty(global.ty);
                global
                    .initializer
                    .iter_mut()
                    .for_each(|it| it.for_each_constant_mut(&mut |it| self.constant(it)));
            }
        }
        for (id, function) in &mut draft.case.module.functions {
            self.signature(&mut function.signature);
            if let Some(body) = &mut function.body {
                self.body(body, &mut draft.pending[id].replacements);
            }
        }
    }

    fn ty(&self, ty: Type) -> Type {
        match (self, ty) {
            _ if let Some(value) = ty.unpaired() => self.ty(value).paired(),
            (Self::Element { from, to }, _) if ty.element() == *from => ty.with_element(*to),
            (Self::Lanes { count, kept }, Type::Vector(element, lanes))
                if usize::from(lanes) == *count =>
            {
                if kept.len() == 1 {
                    element.into()
                } else {
                    Type::Vector(element, kept.len() as u16)
                }
            }
            _ => ty,
        }
    }

    fn constant(&self, constant: &mut Constant) {
        let ty = self.ty(constant.ty);
        match self {
            _ if ty == constant.ty => {}
            _ if ty.is_aggregate() => *constant = Constant::zero(ty),
            Self::Lanes { kept, .. } => {
                *constant = Constant { ty, lanes: constant.lanes[kept.clone()].into() }
            }
            Self::Element { from, to } => {
                constant.ty = ty;
                for lane in &mut constant.lanes {
                    if let Lane::Bits(bits) = lane {
                        *bits = convert(*from, *to, *bits);
                    }
                }
            }
        }
    }

    fn signature(&self, signature: &mut Signature) {
        for param in signature.params.iter_mut().chain(&mut signature.result) {
            if self.ty(param.ty) != param.ty {
                *param = self.ty(param.ty).into();
            }
        }
    }

    fn body(&self, body: &mut Body, replacements: &mut Vec<(Value, Value)>) {
        let mut blocks = std::mem::take(&mut body.blocks);
        for block in blocks.values_mut() {
            if let Terminator::Switch { value, cases, .. } = &mut block.terminator {
                let (from, to) = (body.ty(*value).element(), self.ty(body.ty(*value)).element());
                cases.iter_mut().for_each(|(bits, _)| *bits = convert(from, to, *bits));
            }
        }
        for data in body.values.values_mut() {
            match data {
                ValueData::Variable { ty, .. } => *ty = self.ty(*ty),
                ValueData::Constant(constant) => self.constant(constant),
            }
        }
        for inst in blocks.values_mut().flat_map(|block| &mut block.insts) {
            replacements.extend(inst.result.zip(self.repair(body, inst)));
        }
        body.blocks = blocks;
    }

    /// Fits an instruction to its new types. If they leave it nothing to do, gives its operand.
    fn repair(&self, body: &Body, inst: &mut Inst) -> Option<Value> {
        if let Op::Call { signature, .. } = &mut inst.op {
            self.signature(signature);
        }
        let accessed =
            if let Op::Store { value, .. } = inst.op { Some(value) } else { inst.result };
        if let Op::Load { align, ordering: Some(_), .. }
        | Op::Store { align, ordering: Some(_), .. } = &mut inst.op
        {
            let bits = accessed.and_then(|value| body.ty(value).element().fixed_bits());
            *align = bits.map(|bits| bits.div_ceil(8).next_power_of_two()).or(*align);
        }
        let to = body.ty(inst.result?);
        match &mut inst.op {
            Op::Cast { value, .. } if body.ty(*value) == to => Some(*value),
            Op::Cast { op: op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt), value } => {
                match body.ty(*value).element().cmp(&to.element()) {
                    Ordering::Greater => *op = CastOp::Trunc,
                    _ if *op == CastOp::Trunc => *op = CastOp::ZExt,
                    _ => {}
                }
                None
            }
            Op::ExtractElement { vector, .. } if body.ty(*vector) == to => Some(*vector),
            Op::InsertElement { element, .. } if to.is_scalar() => Some(*element),
            Op::ShuffleVector { lhs, .. } if to.is_scalar() => Some(*lhs),
            _ => None,
        }
    }
}

/// The same number in another type, as far as that goes.
fn convert(from: Scalar, to: Scalar, bits: u128) -> u128 {
    let real = match from {
        Scalar::FLOAT => f64::from(f32::from_bits(bits as u32)),
        Scalar::DOUBLE | Scalar::Int(_) | Scalar::Ptr(_) => f64::from_bits(bits as u64),
    };
    let number = match (from, to) {
        (Scalar::I1, _) => bits as i128,
        (Scalar::Int(_), _) => Constant::from_bits(from.into(), bits).signed().unwrap_or(0),
        (_, Scalar::FLOAT) => (real as f32).to_bits().into(),
        _ => real as i128,
    };
    Constant::int(to.into(), number).bits().unwrap_or(0)
}
