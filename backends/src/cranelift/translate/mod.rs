//! Translates phidiff's IR to Cranelift's.
//!
//! An `i1` is an `i8` that holds 0 or 1. A mask of N lanes is a 128-bit vector of N lanes, each all
//! ones or all zeros. A pair is two values. `undef` and poison are zero, and where LLVM gives poison
//! the translation avoids Cranelift's traps. Any other vector has 128 bits.

mod arithmetic;
mod casts;
mod control;
mod intrinsics;
mod lanes;
mod memory;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use phidiff_ir::{
    BlockId, Body, Cfg, Constant, Extension, FuncId, Inst, Lane, Linkage, Module, Op, PAIR_VALUE,
    Param, Scalar, SecondaryMap, Signature, Symbol, Target, Type, Value,
};

/// What Cranelift has no instruction for, beyond what the features rule out.
pub type Untranslatable = String;
type Translated = Result<clif::Value, Untranslatable>;

const POINTER: clif::Type = types::I64;

struct ClifTranslator<'a> {
    module: &'a Module,
    body: &'a Body,
    target: Target,
    cursor: FuncCursor<'a>,
    blocks: SecondaryMap<BlockId, Option<clif::Block>>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    /// The second field of each pair.
    flags: SecondaryMap<Value, Option<clif::Value>>,
}

/// Fills `into`, which is empty. The function uses only the features that the back end declares.
pub fn function(
    module: &Module,
    id: FuncId,
    body: &Body,
    target: Target,
    into: &mut clif::Function,
) -> Result<(), Untranslatable> {
    into.name = clif::UserFuncName::testcase(&module.functions[id].name);
    into.signature = signature(&module.functions[id].signature);
    let (blocks, values, flags) = Default::default();
    let cursor = FuncCursor::new(into);
    let mut translator = ClifTranslator { module, body, target, cursor, blocks, values, flags };

    // In this order each value is defined before its uses, and unreachable blocks are left out.
    let cfg = Cfg::new(body);
    for &block in cfg.reverse_postorder() {
        translator.declare_block(block);
    }
    for &block in cfg.reverse_postorder() {
        translator.cursor.goto_bottom(translator.block(block));
        if block == body.entry() {
            translator.receive_parameters();
        }
        for inst in &body.blocks[block].insts {
            translator.instruction(inst, block)?;
        }
        translator.terminator(block, &module.functions[id].signature);
    }
    Ok(())
}

fn signature(signature: &Signature) -> clif::Signature {
    let param = |param: &Param| match (param.extension, clif::AbiParam::new(clif_type(param.ty))) {
        (Some(Extension::Sign), plain) if plain.value_type.bits() < 64 => plain.sext(),
        (Some(Extension::Zero), plain) if plain.value_type.bits() < 64 => plain.uext(),
        (_, plain) => plain,
    };
    clif::Signature {
        params: signature.params.iter().map(param).collect(),
        returns: signature.result.iter().map(param).collect(),
        call_conv: CallConv::SystemV,
    }
}

/// For a pair, the type of its first field.
pub fn clif_type(ty: Type) -> clif::Type {
    let int = |bits: u16| clif::Type::int(bits).expect("the features rule out odd widths");
    let lanes = ty.unpaired().unwrap_or(ty).lanes() as u16;
    let lane = match ty.element() {
        Scalar::I1 if lanes == 1 => types::I8,
        Scalar::I1 => int(128 / lanes),
        Scalar::Int(bits) => int(bits),
        Scalar::FLOAT => types::F32,
        Scalar::DOUBLE => types::F64,
        Scalar::Ptr(_) => POINTER,
    };
    lane.by(lanes.into()).expect("the features rule out odd vectors")
}

fn is_mask(ty: Type) -> bool {
    matches!(ty, Type::Vector(Scalar::I1, _))
}

impl<'a> ClifTranslator<'a> {
    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn instruction(&mut self, inst: &Inst, block: BlockId) -> Result<(), Untranslatable> {
        let Some(result) = inst.result else { return self.effect(inst) };
        let ty = self.body.ty(result);
        let value = match &inst.op {
            Op::Binary { op, lhs, rhs } => self.binary(*op, ty, *lhs, *rhs),
            Op::FNeg(value) => {
                let value = self.value(*value);
                self.ins().fneg(value)
            }
            Op::Cast { op, value } => {
                let operand = self.value(*value);
                self.cast(*op, operand, self.body.ty(*value), ty)
            }
            Op::ICmp { predicate, lhs, rhs } => self.compare_ints(*predicate, *lhs, *rhs),
            Op::FCmp { predicate, lhs, rhs } => self.compare_floats(*predicate, ty, *lhs, *rhs),
            Op::Select { condition, if_true, if_false } => {
                self.select(*condition, *if_true, *if_false)
            }
            Op::Freeze(value) | Op::ExtractValue { aggregate: value, field: PAIR_VALUE } => {
                self.value(*value)
            }
            Op::ExtractValue { aggregate, .. } => self.flags[*aggregate].expect("a pair"),
            Op::ExtractElement { vector, index } => self.extract_element(*vector, *index),
            Op::InsertElement { vector, element, index } => {
                self.insert_element(*vector, *element, *index)
            }
            Op::ShuffleVector { lhs, rhs, mask } => self.shuffle(ty, *lhs, *rhs, mask),
            Op::Call { callee, args, signature } => {
                self.call(*callee, args, signature).expect("the call has a result")
            }
            Op::Intrinsic { intrinsic, args } if ty.is_pair() => {
                let (value, flag) = self.with_overflow(*intrinsic, args[0], args[1])?;
                self.flags[result] = Some(flag);
                value
            }
            Op::Intrinsic { intrinsic, args } => self.intrinsic(*intrinsic, ty, args)?,
            _ => self.memory(&inst.op, result, block)?,
        };
        self.values[result] = Some(value);
        Ok(())
    }

    /// A constant is made anew at each use.
    fn value(&mut self, value: Value) -> clif::Value {
        match self.body.as_constant(value) {
            Some(constant) => self.constant(constant),
            None => self.values[value].expect("definitions come first"),
        }
    }

    fn constant(&mut self, constant: &Constant) -> clif::Value {
        let ty = clif_type(constant.ty);
        let has_address = constant.lanes.iter().any(|lane| matches!(lane, Lane::Address { .. }));
        let bits = |lane: &Lane| if let Lane::Bits(bits) = lane { *bits } else { 0 };
        match constant.lanes[..] {
            [Lane::Address { symbol, offset }] => {
                let address = self.address(symbol, offset);
                self.resize(address, ty, false)
            }
            [lane] => self.number(ty, bits(&lane)),
            _ if has_address => self.build_lanes(constant.ty, |this, index| {
                this.constant(&Constant::splat(constant.ty.element().into(), constant.lanes[index]))
            }),
            _ => {
                let sign = if is_mask(constant.ty) { u128::MAX } else { 1 };
                let lanes = constant.lanes.iter().map(|lane| bits(lane).wrapping_mul(sign));
                self.vector(ty, lanes)
            }
        }
    }

    /// The low bits of `bits`, in every lane.
    fn number(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            _ if ty.is_vector() => self.vector(ty, (0..ty.lane_count()).map(|_| bits)),
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| self.number(types::I64, half));
                self.ins().iconcat(low, high)
            }
            _ => self.ins().iconst(ty, (bits as u64 & (u64::MAX >> (64 - ty.bits()))) as i64),
        }
    }

    fn vector(&mut self, ty: clif::Type, lanes: impl Iterator<Item = u128>) -> clif::Value {
        let width = ty.lane_type().bytes() as usize;
        let bytes = lanes.flat_map(|lane| lane.to_le_bytes().into_iter().take(width));
        let constant = self.cursor.func.dfg.constants.insert(bytes.collect());
        self.ins().vconst(ty, constant)
    }

    fn address(&mut self, symbol: Symbol, offset: i64) -> clif::Value {
        let base = match symbol {
            Symbol::Function(function) => {
                let function = self.import(function, &self.module.functions[function].signature);
                self.ins().func_addr(POINTER, function)
            }
            Symbol::Global(global) => {
                let global = &self.module.globals[global];
                let symbol = self.cursor.func.create_global_value(clif::GlobalValueData::Symbol {
                    name: clif::ExternalName::testcase(&global.name),
                    offset: 0.into(),
                    colocated: global.linkage == Linkage::Internal,
                    tls: false,
                });
                self.ins().symbol_value(POINTER, symbol)
            }
        };
        if offset == 0 { base } else { self.ins().iadd_imm_s(base, offset) }
    }

    fn import(&mut self, function: FuncId, called_as: &Signature) -> clif::FuncRef {
        let function = &self.module.functions[function];
        let name = clif::ExternalName::testcase(&function.name);
        self.import_name(name, signature(called_as), function.body.is_some())
    }

    fn import_name(
        &mut self,
        name: clif::ExternalName,
        signature: clif::Signature,
        colocated: bool,
    ) -> clif::FuncRef {
        let signature = self.cursor.func.import_signature(signature);
        let data = clif::ExtFuncData { name, signature, colocated, patchable: false };
        self.cursor.func.import_function(data)
    }
}
