//! The first pass: reads a function, and leaves only what instruction selection has patterns for.
//!
//! The rest becomes helper calls, lane-by-lane code or simpler instructions. Casts that change no
//! bits, `freeze` and `extractvalue` become other names for their operands.

mod arithmetic;
mod atomic;
mod builder;
mod cast;
mod intrinsic;
mod lanes;
mod memory;
mod order;

use cranelift_entity::EntityRef;
use phidiff_ir::{self as ir, BlockId, Constant, Convention, Lane, Terminator, Type};

use crate::Options;
use crate::hir::{Block, Function, Kind, Op, PhiInput, Value};
use crate::symbols::Symbols;
use crate::ty::Ty;

/// The construct that is not supported.
type Result<T> = std::result::Result<T, String>;

struct Importer<'a> {
    body: &'a ir::Body,
    options: &'a Options,
    symbols: &'a mut Symbols,
    function: Function,
    /// What each value of the source became. A pair's flag is the value after its first field.
    imported: Vec<Option<Value>>,
}

pub fn import(
    signature: &ir::Signature,
    body: &ir::Body,
    symbols: &mut Symbols,
    options: &Options,
) -> Result<Function> {
    check_signature(signature)?;
    let mut function = Function::default();
    function.values.reserve(2 * body.values.len());
    function.insts.reserve(2 * body.values.len());
    let imported = vec![None; body.values.len()];
    let mut importer = Importer { body, options, symbols, function, imported };
    importer.params()?;
    let (order, numbers) = order::reverse_postorder(body);
    for &block in &order {
        importer.block(block, &numbers, signature)?;
    }
    importer.phi_inputs(&order, &numbers)?;
    Ok(importer.function)
}

fn lower_type(ty: Type) -> Result<Ty> {
    Ty::of(ty).ok_or_else(|| format!("the type {ty}"))
}

/// The operands would not always show a pair, since the one from `cmpxchg` is a supported value.
fn check_signature(signature: &ir::Signature) -> Result<()> {
    if signature.convention == Convention::Kernel {
        return Err("GPU kernels".into());
    }
    let mut params = signature.params.iter().chain(&signature.result);
    params.try_for_each(|param| lower_type(param.ty).map(drop))
}

impl Importer<'_> {
    fn params(&mut self) -> Result<()> {
        for &param in &self.body.params {
            let value = self.variable(lower_type(self.body.ty(param))?);
            self.function.params.push(value);
            self.imported[param.index()] = Some(self.receive(value));
        }
        Ok(())
    }

    fn block(
        &mut self,
        origin: BlockId,
        numbers: &[Option<BlockId>],
        signature: &ir::Signature,
    ) -> Result<()> {
        let source = &self.body.blocks[origin];
        let start = self.function.blocks.last().map_or(0, |(_, block)| block.insts.end);
        for phi in &source.phis {
            let ty = lower_type(self.body.ty(phi.result))?;
            self.imported[phi.result.index()] = Some(self.variable(ty));
        }
        for inst in &source.insts {
            let value = self.inst(inst)?;
            if let Some(result) = inst.result {
                self.imported[result.index()] = value;
            }
        }
        let mut terminator = source.terminator.clone();
        if let Some(operand) = terminator.operand_mut() {
            *operand = self.value(*operand)?;
        }
        if let (Terminator::Return(Some(value)), Some(result)) =
            (&mut terminator, &signature.result)
        {
            *value = self.pass(*value, result.extension);
        }
        for target in terminator.targets_mut() {
            *target = numbers[target.index()].expect("a reachable block's targets are reachable");
        }
        let insts = start..self.function.insts.len();
        self.function.blocks.push(Block { origin, insts, terminator, loop_depth: 0 });
        Ok(())
    }

    fn phi_inputs(&mut self, order: &[BlockId], numbers: &[Option<BlockId>]) -> Result<()> {
        for (to, origin) in order.iter().enumerate() {
            for phi in &self.body.blocks[*origin].phis {
                for &(from, value) in &phi.incoming {
                    let Some(from) = numbers[from.index()] else { continue };
                    let (phi, value) = (self.value(phi.result)?, self.value(value)?);
                    let input = PhiInput { from, to: BlockId::new(to), phi, value };
                    self.function.phi_inputs.push(input);
                }
            }
        }
        self.function.phi_inputs.sort_by_key(|input| input.from);
        Ok(())
    }

    fn value(&mut self, source: ir::Value) -> Result<Value> {
        if let Some(value) = self.imported[source.index()] {
            return Ok(value);
        }
        let constant = self.body.as_constant(source).expect("a definition dominates its uses");
        let value = self.constant(constant)?;
        self.imported[source.index()] = Some(value);
        Ok(value)
    }

    fn constant(&mut self, constant: &Constant) -> Result<Value> {
        let ty = lower_type(constant.ty)?;
        let lanes = constant.lanes.as_slice();
        let kind = match *lanes {
            [Lane::Bits(bits)] => Kind::Bits(bits as u64),
            [Lane::Address { symbol, offset }] => {
                Kind::Symbol(self.symbols.id(symbol), offset as i32)
            }
            _ if lanes.iter().all(|lane| matches!(lane, Lane::Undef | Lane::Poison)) => Kind::Undef,
            _ if lanes.iter().any(|lane| matches!(lane, Lane::Address { .. })) => {
                return Err("an address in a constant vector".into());
            }
            _ => {
                let lane = |index| match lanes[index] {
                    Lane::Bits(1) if ty.is_mask() => u64::MAX,
                    Lane::Bits(bits) => bits as u64,
                    _ => 0,
                };
                Kind::Vector(ty.pack(lane).to_le_bytes())
            }
        };
        Ok(self.function.add_value(ty, kind))
    }

    fn inst(&mut self, inst: &ir::Inst) -> Result<Option<Value>> {
        let result = inst.result.map(|result| self.body.ty(result));
        match &inst.op {
            &ir::Op::Store { value, ptr, ordering, .. } => {
                let (value, ptr) = (self.value(value)?, self.value(ptr)?);
                self.store_ordered(ptr, value, ordering);
                Ok(None)
            }
            &ir::Op::Fence(ordering) => {
                self.fence(ordering);
                Ok(None)
            }
            &ir::Op::CmpXchg { ptr, expected, new, .. } => {
                self.cmpxchg(ptr, expected, new).map(Some)
            }
            ir::Op::Call { callee, args, signature } => self.call(*callee, args, signature),
            ir::Op::Intrinsic { intrinsic, args } => self.intrinsic(*intrinsic, args),
            _ => {
                let ty = lower_type(result.expect("the other instructions give a value"))?;
                self.computation(inst, ty).map(Some)
            }
        }
    }

    fn computation(&mut self, inst: &ir::Inst, ty: Ty) -> Result<Value> {
        Ok(match inst.op {
            ir::Op::Binary { op, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.binary(op, lhs, rhs)
            }
            ir::Op::FNeg(value) => {
                let value = self.value(value)?;
                self.unary(crate::hir::UnaryOp::FNeg, value)
            }
            ir::Op::Cast { op, value } => {
                let value = self.value(value)?;
                self.cast(op, value, ty)
            }
            ir::Op::ICmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.icmp(predicate, lhs, rhs)
            }
            ir::Op::FCmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.fcmp(predicate, lhs, rhs)
            }
            ir::Op::Select { condition, if_true, if_false } => {
                let condition = self.value(condition)?;
                let (if_true, if_false) = (self.value(if_true)?, self.value(if_false)?);
                self.select(condition, if_true, if_false)
            }
            // Every machine value is frozen already, and `undef` is always zero.
            ir::Op::Freeze(value) => self.value(value)?,
            ir::Op::ExtractValue { aggregate, field } => {
                let old = self.value(aggregate)?;
                Value::new(old.index() + field as usize)
            }
            ir::Op::ExtractElement { vector, index } => {
                let (vector, index) = (self.value(vector)?, self.value(index)?);
                self.extract_element(vector, index)
            }
            ir::Op::InsertElement { vector, element, index } => {
                let (vector, element) = (self.value(vector)?, self.value(element)?);
                let index = self.value(index)?;
                self.insert_element(vector, element, index)
            }
            ir::Op::ShuffleVector { lhs, rhs, ref mask } => {
                let sources = [self.value(lhs)?, self.value(rhs)?];
                self.shuffle(sources, mask, ty)
            }
            ir::Op::Alloca { ty, count, align } => self.alloca(ty, count, align)?,
            ir::Op::GetElementPtr { ty, base, ref indices } => {
                self.element_pointer(ty, base, indices)?
            }
            ir::Op::Load { ptr, align, ordering, .. } => {
                let ptr = self.value(ptr)?;
                self.load(ty, ptr, memory::access(ty, align, ordering, inst.flags))
            }
            ir::Op::AtomicRmw { op, ptr, value, .. } => {
                let (ptr, value) = (self.value(ptr)?, self.value(value)?);
                self.atomic_rmw(op, ptr, value)?
            }
            _ => return Err(format!("`{}`", inst.op.mnemonic())),
        })
    }

    fn call(
        &mut self,
        callee: ir::Value,
        args: &[ir::Value],
        signature: &ir::Signature,
    ) -> Result<Option<Value>> {
        check_signature(signature)?;
        let callee = self.value(callee)?;
        let mut passed = smallvec::SmallVec::<[Value; 8]>::new();
        for (arg, param) in args.iter().zip(&signature.params) {
            let value = self.value(*arg)?;
            passed.push(self.pass(value, param.extension));
        }
        let op = self.call_op(callee, &passed);
        let Some(result) = &signature.result else {
            self.effect(op);
            return Ok(None);
        };
        let value = self.emit(lower_type(result.ty)?, op);
        Ok(Some(self.receive(value)))
    }

    /// An argument or result as it leaves the function.
    fn pass(&mut self, value: Value, extension: Option<ir::Extension>) -> Value {
        match extension {
            Some(extension) if self.ty(value).size() < 4 => {
                self.resize(value, Ty::I32, extension == ir::Extension::Sign)
            }
            _ => value,
        }
    }

    /// A value from a call or from memory, where only the low bit of an `i1` lane counts.
    fn receive(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty.element() != Ty::I1 {
            return value;
        }
        self.function.values[value].ty = if ty.is_mask() { ty.storage() } else { Ty::I8 };
        self.emit(ty, Op::Cast(ir::CastOp::Trunc, value))
    }
}
