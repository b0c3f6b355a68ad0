//! Blocks, branches and calls. Phis become the parameters of their blocks.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, TrapCode, types};
use phidiff_ir::{BlockId, Extension, Param, Signature, Terminator, Type, Value};

use super::{ClifTranslator, clif_type, signature};

const TRAP: TrapCode = TrapCode::unwrap_user(1);
/// A switch becomes a table if it has this many cases, within a range this wide.
const TABLE: (usize, u128) = (3, 64);

impl ClifTranslator<'_> {
    pub(super) fn declare_block(&mut self, block: BlockId) {
        let made = self.new_block();
        self.blocks[block] = Some(made);
        let params = self.body.params.iter().filter(|_| block == self.body.entry());
        for &value in params.chain(self.body.blocks[block].phis.iter().map(|phi| &phi.result)) {
            let ty = clif_type(self.body.ty(value));
            self.values[value] = Some(self.cursor.func.dfg.append_block_param(made, ty));
        }
    }

    fn new_block(&mut self) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        block
    }

    pub(super) fn block(&self, block: BlockId) -> clif::Block {
        self.blocks[block].expect("reachable blocks are declared")
    }

    pub(super) fn receive_parameters(&mut self) {
        for &param in &self.body.params {
            let value = self.value(param);
            self.values[param] = Some(self.received(value, self.body.ty(param)));
        }
    }

    /// Only the lowest bit of an `i1` crosses a call.
    fn received(&mut self, value: clif::Value, ty: Type) -> clif::Value {
        if ty == Type::I1 { self.ins().band_imm_u(value, 1) } else { value }
    }

    fn passed(&mut self, value: Value, param: &Param) -> clif::Value {
        let value = self.value(value);
        let is_signed_bit = param.ty == Type::I1 && param.extension == Some(Extension::Sign);
        if is_signed_bit { self.ins().ineg(value) } else { value }
    }

    pub(super) fn call(
        &mut self,
        callee: Value,
        args: &[Value],
        stated: &Signature,
    ) -> Option<clif::Value> {
        let args = args.iter().zip(&stated.params).map(|(arg, param)| self.passed(*arg, param));
        let args: Vec<_> = args.collect();
        let call = match self.body.as_function(callee) {
            Some(function) => {
                let function = self.import(function, stated);
                self.ins().call(function, &args)
            }
            None => {
                let signature = self.cursor.func.import_signature(signature(stated));
                let callee = self.value(callee);
                self.ins().call_indirect(signature, callee, &args)
            }
        };
        let ty = stated.result.as_ref()?.ty;
        Some(self.received(self.cursor.func.dfg.first_result(call), ty))
    }

    /// A trap in the middle of a block, where Cranelift's plain `trap` may not stand.
    pub(super) fn trap(&mut self) {
        let always = self.number(types::I8, 1);
        self.ins().trapnz(always, TRAP);
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> (clif::Block, Vec<BlockArg>) {
        let incoming = self.body.blocks[to].phis.iter().filter_map(|phi| phi.value_from(from));
        (self.block(to), incoming.map(|value| self.value(value).into()).collect())
    }

    pub(super) fn terminator(&mut self, block: BlockId, own: &Signature) {
        match &self.body.blocks[block].terminator {
            Terminator::Return(value) => {
                let result =
                    value.zip(own.result.as_ref()).map(|(value, how)| self.passed(value, how));
                self.ins().return_(result.as_slice());
            }
            Terminator::Jump(to) => self.jump(block, *to),
            Terminator::Branch { condition, if_true, if_false } => {
                let condition = self.value(*condition);
                let (yes, no) = (self.edge(block, *if_true), self.edge(block, *if_false));
                self.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
            }
            Terminator::Switch { value, default, cases } => {
                let value = self.value(*value);
                let keys = || cases.iter().map(|(key, _)| *key);
                let (least, most) = (keys().min().unwrap_or(0), keys().max().unwrap_or(0));
                if cases.len() >= TABLE.0 && most - least < TABLE.1 {
                    self.jump_table(block, value, *default, cases, least..=most);
                } else {
                    self.comparisons(block, value, *default, cases);
                }
            }
            Terminator::Unreachable => _ = self.ins().trap(TRAP),
        }
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        let (to, args) = self.edge(from, to);
        self.ins().jump(to, &args);
    }

    /// Takes the edge if `condition` holds, and goes on in a new block if not.
    fn leave_if(&mut self, condition: clif::Value, from: BlockId, to: BlockId) {
        let ((to, args), next) = (self.edge(from, to), self.new_block());
        self.ins().brif(condition, to, &args, next, &[]);
        self.cursor.goto_bottom(next);
    }

    fn comparisons(
        &mut self,
        from: BlockId,
        value: clif::Value,
        default: BlockId,
        cases: &[(u128, BlockId)],
    ) {
        for (key, to) in cases {
            let key = self.number(self.type_of(value), *key);
            let matches = self.ins().icmp(IntCC::Equal, value, key);
            self.leave_if(matches, from, *to);
        }
        self.jump(from, default);
    }

    fn jump_table(
        &mut self,
        from: BlockId,
        value: clif::Value,
        default: BlockId,
        cases: &[(u128, BlockId)],
        keys: std::ops::RangeInclusive<u128>,
    ) {
        let ty = self.type_of(value);
        let least = self.number(ty, *keys.start());
        let index = self.ins().isub(value, least);
        if ty.bits() > 32 {
            let last = self.number(ty, keys.end() - keys.start());
            let is_beyond = self.ins().icmp(IntCC::UnsignedGreaterThan, index, last);
            self.leave_if(is_beyond, from, default);
        }
        let index = self.resize(index, types::I32, false);
        let mut entry = |to| {
            let (to, args) = self.edge(from, to);
            self.cursor.func.dfg.block_call(to, &args)
        };
        let target = |key| cases.iter().find(|case| case.0 == key).map_or(default, |case| case.1);
        let entries: Vec<_> = keys.map(target).map(&mut entry).collect();
        let table = clif::JumpTableData::new(entry(default), &entries);
        let table = self.cursor.func.create_jump_table(table);
        self.ins().br_table(index, table);
    }
}
