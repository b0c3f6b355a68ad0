//! Addresses, accesses, atomics, and the instructions that give no value.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, LibCall, MemFlagsData};
use phidiff_ir::{
    Align, BlockId, CastOp, Constant, IndexStep, Inst, Intrinsic, Op, RmwOp, Signature, Type, Value,
};

use super::{ClifTranslator, POINTER, Translated, Untranslatable, clif_type, signature};

impl ClifTranslator<'_> {
    pub(super) fn memory(&mut self, op: &Op, result: Value, block: BlockId) -> Translated {
        let ty = self.body.ty(result);
        Ok(match op {
            Op::Alloca { ty, count, align } if block == self.body.entry() => {
                self.alloca(*ty, *count, *align)?
            }
            Op::GetElementPtr { ty, base, indices } => self.element_address(*ty, *base, indices),
            Op::Load { ptr, align, ordering, .. } => {
                let (flags, ptr) = (self.access(ty, *align), self.value(*ptr));
                match ordering {
                    Some(_) => self.ins().atomic_load(clif_type(ty), flags, ptr),
                    None => self.ins().load(clif_type(ty), flags, ptr, 0),
                }
            }
            Op::AtomicRmw { op, ptr, value, .. } => {
                let ([ptr, value], op) = ([*ptr, *value].map(|one| self.value(one)), rmw_op(*op)?);
                self.ins().atomic_rmw(clif_type(ty), MemFlagsData::trusted(), op, ptr, value)
            }
            Op::CmpXchg { ptr, expected, new, .. } => {
                let [ptr, expected, new] = [*ptr, *expected, *new].map(|one| self.value(one));
                let old = self.ins().atomic_cas(MemFlagsData::trusted(), ptr, expected, new);
                self.flags[result] = Some(self.ins().icmp(IntCC::Equal, old, expected));
                old
            }
            _ => return Err(format!("this {}", op.mnemonic())),
        })
    }

    pub(super) fn effect(&mut self, inst: &Inst) -> Result<(), Untranslatable> {
        match &inst.op {
            Op::Store { value, ptr, align, ordering } => {
                let flags = self.access(self.body.ty(*value), *align);
                let [value, ptr] = [*value, *ptr].map(|one| self.value(one));
                match ordering {
                    Some(_) => self.ins().atomic_store(flags, value, ptr),
                    None => self.ins().store(flags, value, ptr, 0),
                };
            }
            Op::Fence(_) => _ = self.ins().fence(),
            Op::Call { callee, args, signature } => _ = self.call(*callee, args, signature),
            Op::Intrinsic { intrinsic, args } => match intrinsic {
                Intrinsic::Memcpy => self.library_call(LibCall::Memcpy, Type::PTR, args),
                Intrinsic::Memmove => self.library_call(LibCall::Memmove, Type::PTR, args),
                Intrinsic::Memset => self.library_call(LibCall::Memset, Type::I32, args),
                Intrinsic::Trap => self.trap(),
                Intrinsic::Assume | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd => {}
                _ => return Err(format!("llvm.{intrinsic}")),
            },
            op => return Err(format!("this {}", op.mnemonic())),
        }
        Ok(())
    }

    /// An access that would fault is undefined, so none traps.
    fn access(&self, ty: Type, align: Align) -> MemFlagsData {
        let is_aligned = align.is_none_or(|align| u64::from(align) >= self.target.store_size(ty));
        if is_aligned { MemFlagsData::trusted() } else { MemFlagsData::new().with_notrap() }
    }

    fn alloca(&mut self, ty: Type, count: Option<Value>, align: Align) -> Translated {
        let count =
            count.map_or(Some(1), |count| self.body.as_constant(count).and_then(Constant::bits));
        let size = count
            .and_then(|count| count.checked_mul(self.module.layout(self.target).size(ty).into()));
        let size = size.and_then(|size| size.try_into().ok()).ok_or("an alloca of this size")?;
        let align = align.map_or(self.module.layout(self.target).align(ty), u64::from);
        let slot =
            clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, size, align.ilog2() as u8);
        let slot = self.cursor.func.create_sized_stack_slot(slot);
        Ok(self.ins().stack_addr(POINTER, slot, 0))
    }

    fn element_address(&mut self, outer: Type, base: Value, indices: &[Value]) -> clif::Value {
        let mut address = self.value(base);
        let body = self.body;
        let known = |index: &Value| body.as_constant(*index)?.signed();
        let steps = self.module.layout(self.target).index_steps(outer, indices.iter().map(known));
        for (&index, step) in indices.iter().zip(steps) {
            address = match (step, known(&index)) {
                (IndexStep::Field(start), _) => self.ins().iadd_imm_s(address, start as i64),
                (IndexStep::Stride(stride), Some(index)) => {
                    self.ins().iadd_imm_s(address, (stride as i64).wrapping_mul(index as i64))
                }
                (IndexStep::Stride(stride), None) => {
                    let narrow = self.value(index);
                    let wide = self.cast(CastOp::SExt, narrow, self.body.ty(index), Type::I64);
                    let offset = self.ins().imul_imm_s(wide, stride as i64);
                    self.ins().iadd(address, offset)
                }
            };
        }
        address
    }

    fn library_call(&mut self, routine: LibCall, second: Type, args: &[Value]) {
        let params = [Type::PTR, second, Type::I64];
        let args = args.iter().zip(params).map(|(arg, ty)| {
            let arg = self.value(*arg);
            self.resize(arg, clif_type(ty), false)
        });
        let args: Vec<_> = args.collect();
        let stated = Signature { params: params.map(Into::into).into(), ..Signature::default() };
        let routine =
            self.import_name(clif::ExternalName::LibCall(routine), signature(&stated), false);
        self.ins().call(routine, &args);
    }
}

fn rmw_op(op: RmwOp) -> Result<AtomicRmwOp, Untranslatable> {
    Ok(match op {
        RmwOp::Xchg => AtomicRmwOp::Xchg,
        RmwOp::Add => AtomicRmwOp::Add,
        RmwOp::Sub => AtomicRmwOp::Sub,
        RmwOp::And => AtomicRmwOp::And,
        RmwOp::Nand => AtomicRmwOp::Nand,
        RmwOp::Or => AtomicRmwOp::Or,
        RmwOp::Xor => AtomicRmwOp::Xor,
        RmwOp::Max => AtomicRmwOp::Smax,
        RmwOp::Min => AtomicRmwOp::Smin,
        RmwOp::UMax => AtomicRmwOp::Umax,
        RmwOp::UMin => AtomicRmwOp::Umin,
        _ => return Err(format!("atomicrmw {op}")),
    })
}
