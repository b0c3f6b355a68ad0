//! Which features a type, an instruction, a function or a case uses.

use super::Feature::{self, *};
use super::FeatureSet;
use crate::{
    BinaryOp, Block, BlockId, Body, Case, CastOp, Cfg, Constant, Convention, Dominators, Flags,
    Function, Global, Initializer, Inst, Intrinsic, Lane, Module, Op, Ordering, Param, Phi, RmwOp,
    Scalar, Signature, Terminator, Type, TypeShape, Value,
};

fn when(condition: bool, feature: Feature) -> FeatureSet {
    if condition { feature.into() } else { FeatureSet::empty() }
}

fn union(sets: impl IntoIterator<Item = FeatureSet>) -> FeatureSet {
    sets.into_iter().fold(FeatureSet::empty(), |all, set| all | set)
}

/// The width of a lane, or 0 for a pointer.
fn lane_bits(ty: Type) -> u32 {
    ty.element().fixed_bits().unwrap_or(0)
}

fn is_mask(ty: Type) -> bool {
    matches!(ty, Type::Vector(Scalar::I1, _))
}

impl Case {
    pub fn features(&self) -> FeatureSet {
        let args = self.calls.iter().flat_map(|call| &call.args);
        self.module.features()
            | union(args.map(Constant::features))
            | when(self.rival.is_some(), Rival)
    }
}

impl Module {
    pub fn features(&self) -> FeatureSet {
        union(self.globals.values().map(Global::features))
            | union(self.functions.values().map(|function| function.features(self)))
    }
}

impl Global {
    /// The type of a global only describes bytes, so it needs no feature.
    pub fn features(&self) -> FeatureSet {
        let addresses = self.initializer.as_ref().is_some_and(holds_address);
        when(addresses, AddressInitializers) | when(self.address_space != 0, Kernels)
    }
}

fn holds_address(initializer: &Initializer) -> bool {
    match initializer {
        Initializer::Value(constant) => {
            constant.lanes.iter().any(|lane| matches!(lane, Lane::Address { .. }))
        }
        Initializer::Aggregate(parts) => parts.iter().any(holds_address),
        Initializer::Zero | Initializer::Undef | Initializer::Bytes(_) => false,
    }
}

impl Function {
    /// What this function uses itself, apart from its callees and the globals that it names.
    pub fn features(&self, module: &Module) -> FeatureSet {
        let body = self.body.iter().map(|body| {
            let blocks = body.blocks.keys().map(|block| body.block_features(block, module));
            union(blocks) | body.graph_features()
        });
        union(body) | self.signature.features() | when(!self.hints.is_empty(), Hints)
    }
}

impl Param {
    pub fn features(&self) -> FeatureSet {
        self.ty.features()
            | when(is_mask(self.ty), MaskArguments)
            | when(self.ty == Type::I1, BoolArguments)
            | when(self.ty.is_aggregate(), Aggregates)
            | when(self.extension.is_some(), Extensions)
            | when(self.promises.is_some(), Promises)
    }
}

impl Signature {
    pub fn features(&self) -> FeatureSet {
        union(self.params.iter().chain(&self.result).map(Param::features))
            | when(self.convention == Convention::Fast, Fastcc)
            | when(self.convention == Convention::Kernel, Kernels)
    }
}

impl Scalar {
    fn features(self) -> FeatureSet {
        match self {
            Self::Int(1 | 32) | Self::Ptr(0) => FeatureSet::empty(),
            Self::Int(8) => I8.into(),
            Self::Int(16) => I16.into(),
            Self::Int(64) => I64.into(),
            Self::Int(128) => I128.into(),
            Self::Int(bits) => when(bits > 64, I128) | OddWidths,
            Self::FLOAT => Float.into(),
            Self::DOUBLE => Double.into(),
            Self::Ptr(_) => Kernels.into(),
        }
    }
}

impl Type {
    pub fn features(self) -> FeatureSet {
        match self {
            Self::Scalar(scalar) => scalar.features(),
            Self::Vector(element, lanes) => self.vector_features(element, lanes),
            // The flags of a pair need `masks` only once they are extracted.
            Self::Aggregate(_) if let Some(value) = self.unpaired() => value.features(),
            Self::Aggregate(id) => union(id.get().member_types().iter().map(|ty| ty.features())),
        }
    }

    fn vector_features(self, element: Scalar, lanes: u16) -> FeatureSet {
        let bits = lane_bits(self) * u32::from(lanes);
        let shape = match element {
            Scalar::I1 => when(lanes == 2, WideLanes) | when(lanes > 16, LongVectors) | Masks,
            Scalar::Ptr(_) => PointerVectors.into(),
            _ => {
                when(lane_bits(self) > 32, WideLanes)
                    | when(bits < 128, ShortVectors)
                    | when(bits > 128, LongVectors)
            }
        };
        let odd = lanes == 1 || !lanes.is_power_of_two();
        shape | element.features() | when(odd, OddVectors) | Vectors
    }
}

impl Constant {
    pub fn features(&self) -> FeatureSet {
        let lanes = self.lanes.iter().map(|lane| match lane {
            Lane::Undef => Undef.into(),
            Lane::Poison => Poison.into(),
            Lane::Address { .. } => when(!self.ty.is_ptr(), PointerCasts),
            Lane::Bits(_) => FeatureSet::empty(),
        });
        union(lanes) | self.ty.features() | when(self.ty.is_aggregate(), Aggregates)
    }
}

impl Body {
    fn value_features(&self, value: Value) -> FeatureSet {
        self.as_constant(value).map_or_else(|| self.ty(value).features(), Constant::features)
    }

    /// What the shape of the whole graph uses.
    fn graph_features(&self) -> FeatureSet {
        let cfg = Cfg::new(self);
        let dominators = Dominators::new(&cfg);
        let edges = self
            .blocks
            .keys()
            .flat_map(|from| cfg.successors(from).iter().map(move |to| (from, *to)));
        let back_edges = edges.filter(|(from, to)| cfg.is_back_edge(*from, *to));
        union(
            back_edges.map(|(from, to)| when(!dominators.dominates(to, from), Irreducible) | Loops),
        ) | when(self.blocks.keys().any(|block| !cfg.is_reachable(block)), Unreachable)
            | when(self.blocks.len() > 1, Branches)
    }

    /// What one block's phis, instructions and terminator use.
    pub fn block_features(&self, id: BlockId, module: &Module) -> FeatureSet {
        let block = &self.blocks[id];
        let insts = block.insts.iter().map(|inst| {
            let ty = inst.result.map(|result| self.ty(result));
            self.op_features(&inst.op, ty, inst.flags) | self.placed_features(inst, id, module)
        });
        union(insts) | self.phi_features(block) | self.terminator_features(id)
    }

    fn phi_features(&self, block: &Block) -> FeatureSet {
        let mut siblings: smallvec::SmallVec<[Value; 16]> =
            block.phis.iter().map(|phi| phi.result).collect();
        siblings.sort_unstable();
        union(block.phis.iter().map(|Phi { result, incoming }| {
            let ty = self.ty(*result);
            let operands = incoming.iter().map(|(_, value)| {
                let sibling = value != result && siblings.binary_search(value).is_ok();
                self.value_features(*value) | when(sibling, SiblingPhis)
            });
            union(operands)
                | when(ty.element() == Scalar::I1, BoolPhis)
                | when(ty.is_aggregate(), Aggregates)
                | Phis
        }))
    }

    fn terminator_features(&self, id: BlockId) -> FeatureSet {
        let terminator = &self.blocks[id].terminator;
        let mut targets = terminator.targets();
        targets.sort_unstable();
        union(terminator.operand().map(|value| self.value_features(value)))
            | when(matches!(terminator, Terminator::Switch { .. }), Switch)
            | when(matches!(terminator, Terminator::Unreachable), Unreachable)
            | when(targets.windows(2).any(|pair| pair[0] == pair[1]), MultiEdges)
            | when(targets.contains(&id), SelfLoops)
    }

    /// What an instruction uses by virtue of its place in the program.
    fn placed_features(&self, inst: &Inst, block: BlockId, module: &Module) -> FeatureSet {
        match &inst.op {
            Op::Alloca { .. } => when(block != self.entry(), DynamicAlloca),
            Op::Call { callee, .. } => match self.as_function(*callee) {
                Some(callee) if module.functions[callee].body.is_some() => InternalCalls.into(),
                Some(_) => OutsideCalls.into(),
                None => IndirectCalls.into(),
            },
            _ => FeatureSet::empty(),
        }
    }

    /// What an operation with a result of type `ty` uses, wherever it stands.
    pub fn op_features(&self, op: &Op, ty: Option<Type>, flags: Flags) -> FeatureSet {
        let mut features = union(ty.map(Type::features)) | flag_features(op, flags);
        op.for_each_operand(|operand| features |= self.value_features(operand));
        let result = ty.unwrap_or(Type::I32);
        let is_variable = |value: &Value| self.as_constant(*value).is_none();
        features
            | match op {
                Op::Binary { op, rhs, .. } => self.binary_features(*op, result, *rhs),
                Op::FNeg(_) => Fneg.into(),
                Op::Cast { op, value } => cast_features(*op, self.ty(*value), result),
                Op::ICmp { .. } | Op::ExtractValue { .. } => FeatureSet::empty(),
                Op::FCmp { .. } => Fcmp.into(),
                Op::Select { .. } => when(result.is_aggregate(), Aggregates) | Select,
                Op::Freeze(_) => when(result.is_aggregate(), Aggregates) | Freeze,
                Op::ExtractElement { index, .. } | Op::InsertElement { index, .. } => {
                    when(is_variable(index), VariableLanes) | LaneAccess
                }
                Op::ShuffleVector { mask, .. } => when(mask.contains(&None), Poison) | Shuffle,
                Op::InsertValue { .. } => Aggregates.into(),
                Op::Alloca { ty, count, align } => {
                    when(count.as_ref().is_some_and(is_variable), DynamicAlloca)
                        | when(align.unwrap_or(vector_align(*ty)) > 16, OveralignedAlloca)
                        | Alloca
                }
                Op::GetElementPtr { .. } => Gep.into(),
                Op::Load { align, ordering, promises, .. } => {
                    access_features(result, *align, *ordering)
                        | when(promises.is_some(), Promises)
                        | Loads
                }
                Op::Store { value, align, ordering, .. } => {
                    access_features(self.ty(*value), *align, *ordering) | Stores
                }
                Op::AtomicRmw { op, ordering, .. } => {
                    atomic_features(result, *ordering) | rmw_features(*op)
                }
                Op::CmpXchg { success, failure, .. } => {
                    atomic_features(result, *success.min(failure)) | Cmpxchg
                }
                Op::Fence(_) => Atomics | Fence,
                Op::Call { signature, .. } => signature.features(),
                Op::Intrinsic { intrinsic, args } => {
                    let operand = args.first().map_or(result, |first| self.ty(*first));
                    intrinsic_features(*intrinsic, operand, result)
                }
            }
    }

    fn binary_features(&self, op: BinaryOp, ty: Type, rhs: Value) -> FeatureSet {
        let kind = match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => return FeatureSet::empty(),
            BinaryOp::Add | BinaryOp::Sub => FeatureSet::empty(),
            BinaryOp::Mul => Multiply.into(),
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
                when(ty.is_vector(), VectorDivide) | when(lane_bits(ty) > 64, WideDivide) | Divide
            }
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let uniform = || self.as_constant(rhs).and_then(Constant::uniform).is_some();
                when(ty.is_vector() && !uniform(), VectorShifts) | Shifts
            }
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv => {
                FloatArithmetic.into()
            }
            BinaryOp::FRem => Frem.into(),
        };
        kind | when(lane_bits(ty) == 1, BoolArithmetic)
    }
}

/// The alignment that the vectors in a type ask for, on every target.
fn vector_align(ty: Type) -> u32 {
    match ty.aggregate() {
        None => (lane_bits(ty) * ty.lanes() as u32 / 8).next_power_of_two(),
        Some(it) => it.member_types().iter().copied().map(vector_align).max().unwrap_or(1),
    }
}

fn flag_features(op: &Op, flags: Flags) -> FeatureSet {
    if flags.is_empty() {
        return FeatureSet::empty();
    }
    let wrapping = match op {
        Op::Cast { .. } => TruncFlags,
        Op::GetElementPtr { .. } => GepFlags,
        _ => WrapFlags,
    };
    let features = [
        (Flags::NUW | Flags::NSW | Flags::NUSW, wrapping),
        (Flags::EXACT, Exact),
        (Flags::DISJOINT, Disjoint),
        (Flags::NNEG, Nneg),
        (Flags::SAMESIGN, Samesign),
        (Flags::INBOUNDS, Inbounds),
        (Flags::FAST_MATH, FastMath),
        (Flags::VOLATILE, Volatile),
        (Flags::WEAK, WeakCmpxchg),
        (Flags::TAIL, TailCalls),
    ];
    union(features.map(|(bits, feature)| when(flags.intersects(bits), feature)))
}

fn conversion_features(from: Type, to: Type) -> FeatureSet {
    when(lane_bits(from).max(lane_bits(to)) > 64, WideFloatConversions)
        | when(from.is_vector() && lane_bits(from) != lane_bits(to), VectorResize)
}

fn cast_features(op: CastOp, from: Type, to: Type) -> FeatureSet {
    let masked = is_mask(from) || is_mask(to);
    match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::FpTrunc | CastOp::FpExt => {
            let is_bool = op != CastOp::ZExt && lane_bits(from).min(lane_bits(to)) == 1;
            when(from.is_vector() && !masked, VectorResize) | when(is_bool, BoolCasts)
        }
        CastOp::FpToUi | CastOp::FpToSi | CastOp::UiToFp | CastOp::SiToFp => {
            conversion_features(from, to) | FloatConversions
        }
        CastOp::PtrToInt | CastOp::IntToPtr => PointerCasts.into(),
        CastOp::Bitcast if masked => Bitcast | MaskBitcast,
        CastOp::Bitcast => when(from.is_vector() != to.is_vector(), VectorScalarBitcast) | Bitcast,
    }
}

fn access_features(ty: Type, align: crate::Align, ordering: Option<Ordering>) -> FeatureSet {
    let size = (lane_bits(ty) * ty.lanes() as u32).div_ceil(8).max(if ty.is_ptr() { 4 } else { 1 });
    union(ordering.map(|ordering| atomic_features(ty, ordering)))
        | when(align.is_some_and(|align| align < size), Unaligned)
        | when(!lane_bits(ty).is_multiple_of(8), BitMemory)
        | when(ty.is_aggregate(), Aggregates)
}

fn atomic_features(ty: Type, ordering: Ordering) -> FeatureSet {
    when(matches!(lane_bits(ty), 8 | 16), NarrowAtomics)
        | when(lane_bits(ty) > 64, WideAtomics)
        | when(!ty.element().is_int(), NonIntegerAtomics)
        | when(ordering <= Ordering::Monotonic, RelaxedOrderings)
        | Atomics
}

fn rmw_features(op: RmwOp) -> FeatureSet {
    match op {
        RmwOp::Xchg | RmwOp::Add | RmwOp::Sub | RmwOp::And | RmwOp::Or | RmwOp::Xor => {
            AtomicRmw.into()
        }
        RmwOp::Nand => AtomicRmw | RmwNand,
        RmwOp::Max | RmwOp::Min | RmwOp::UMax | RmwOp::UMin => AtomicRmw | RmwMinMax,
        RmwOp::UIncWrap | RmwOp::UDecWrap => AtomicRmw | RmwWrap,
        RmwOp::USubCond | RmwOp::USubSat => AtomicRmw | RmwUsub,
    }
}

fn intrinsic_features(intrinsic: Intrinsic, operand: Type, result: Type) -> FeatureSet {
    let family = intrinsic.feature();
    let lane_wise =
        operand.is_vector() && family != Fabs && intrinsic.shape() != TypeShape::Reduction;
    let own = match family {
        Ctpop | CountZeros => when(lane_bits(operand) < 32, NarrowBitCounts),
        SaturatingConversions => conversion_features(operand, result),
        _ => FeatureSet::empty(),
    };
    own | when(lane_wise, VectorIntrinsics)
        | when(lane_bits(operand) == 1 && family != Assume, BoolArithmetic)
        | family
}
