//! Calls and returns. Guest calls never recurse on the host.

use phidiff_ir::{
    Call, EntityRef, Extension, Flags, FuncId, Param, Signature, Target, Type, X87Results,
};

use super::visibility::Seen;
use super::{Execution, State, promises};
use crate::MAX_CALL_DEPTH;
use crate::interpreter::arithmetic::float;
use crate::interpreter::program::{Action, Callee, Register, Step};
use crate::reference::{
    DeclaredCall, Ending, LaneValue, MAX_DECLARED_CALLS, Object, Reason, RunValue, declared_result,
};

/// How many lanes one step of the budget sets aside and brings back.
const LANES_PER_STEP: usize = 8;

/// A call that has not returned.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub function: FuncId,
    /// The step after the caller's call.
    resume: usize,
}

impl<'a> Execution<'a, '_> {
    fn signature_of(&self, function: FuncId) -> &'a Signature {
        &self.program.module.functions[function].signature
    }

    /// Makes the outermost call.
    pub(super) fn start(&mut self, call: &Call) -> Result<(), Reason> {
        let params = &self.signature_of(call.function).params;
        if !call.args.iter().map(|arg| arg.ty).eq(params.iter().map(|param| param.ty)) {
            return Err(Reason::SignatureMismatch);
        }
        let State { memory, in_transit, .. } = &mut *self.state;
        in_transit.clear();
        for arg in &call.args {
            let width = self.program.target.scalar_bits(arg.ty.element());
            in_transit.extend(arg.lanes.iter().map(|lane| memory.map.resolve(*lane, width)));
        }
        self.enforce(params)?;
        self.enter(call.function)
    }

    pub(super) fn call(
        &mut self,
        step: &Step,
        stated: &Signature,
        args: &[Register],
    ) -> Result<(), Reason> {
        let LaneValue::Address { object: Object::Function(function), bits: 0 } =
            self.scalar(step.operands[0])
        else {
            return Err(Reason::BadCallee);
        };
        let signature = self.signature_of(function);
        if !agree(stated, signature) {
            return Err(Reason::SignatureMismatch);
        }
        self.send(args);
        self.enforce(&stated.params)?;
        self.enforce(&signature.params)?;
        match self.program.routines[function].callee {
            Callee::Defined => {
                self.state.memory.stack.seal_frame(step.flags.contains(Flags::TAIL));
                return self.enter(function);
            }
            Callee::Library(action) => self.call_library(step, action, args)?,
            Callee::Declared => self.call_declared(step, function)?,
        }
        self.pass_result(function)?;
        self.receive(step, stated)
    }

    /// Puts the lanes of `values` in transit.
    fn send(&mut self, values: &[Register]) {
        let State { registers, in_transit, .. } = &mut *self.state;
        in_transit.clear();
        values.iter().for_each(|value| in_transit.extend_from_slice(&registers[value.lanes()]));
    }

    /// Holds the values in transit to the promises of `params`.
    fn enforce(&mut self, params: &[Param]) -> Result<(), Reason> {
        let State { memory, in_transit, .. } = &mut *self.state;
        let mut rest = in_transit.as_mut_slice();
        for param in params {
            let (lanes, others) = rest.split_at_mut(param.ty.lanes());
            let width = self.program.target.scalar_bits(param.ty.element());
            promises::enforce(memory, param.promises.as_deref(), width, lanes)?;
            rest = others;
        }
        Ok(())
    }

    /// Starts `function` on the arguments in transit.
    fn enter(&mut self, function: FuncId) -> Result<(), Reason> {
        let routine = &self.program.routines[function];
        let body =
            self.program.module.functions[function].body.as_ref().ok_or(Reason::BadCallee)?;
        if self.state.frames.len() >= MAX_CALL_DEPTH {
            return Err(Reason::StackLimit);
        }
        let recurses = self.state.activations[function.index()] > 0;
        let saving = if recurses { routine.variables.len() / LANES_PER_STEP } else { 0 };
        self.spend(u64::from(routine.landings[0].cost) + saving as u64)?;
        let State { memory, registers, frames, activations, set_aside, in_transit, .. } =
            &mut *self.state;
        memory.stack.push_frame(routine.frame_size)?;
        frames.push(Frame { function, resume: self.next_step });
        activations[function.index()] += 1;
        if recurses {
            set_aside.extend_from_slice(&registers[routine.variables.clone()]);
        }
        let lanes = body.params.iter().flat_map(|param| routine.registers[*param].lanes());
        lanes.zip(in_transit).for_each(|(lane, arg)| registers[lane] = *arg);
        self.function = function;
        self.land(routine.landings[0]);
        self.show_to_observer(body.params.iter().copied());
        Ok(())
    }

    /// Returns from the running function, and gives the ending if that was the outermost.
    pub(super) fn leave(&mut self, result: Register) -> Result<Option<Ending>, Reason> {
        let (program, function) = (self.program, self.function);
        self.send(&[result]);
        self.state.memory.stack.pop_frame();
        self.state.memory.stack.seal_frame(false);
        self.pass_result(function)?;
        let State { registers, frames, activations, set_aside, in_transit, .. } = &mut *self.state;
        activations[function.index()] -= 1;
        if activations[function.index()] > 0 {
            let variables = &mut registers[program.routines[function].variables.clone()];
            let start = set_aside.len() - variables.len();
            variables.copy_from_slice(&set_aside[start..]);
            set_aside.truncate(start);
        }
        let (Some(finished), Some(caller)) = (frames.pop(), frames.last()) else {
            let result = program.module.functions[function].signature.result.as_ref();
            return Ok(Some(Ending::Returned(
                result.map(|result| RunValue::observed(result.ty, in_transit)),
            )));
        };
        (self.function, self.next_step) = (caller.function, finished.resume);
        let step = &program.steps[finished.resume - 1];
        if let Action::Call { signature, .. } = step.action {
            self.receive(step, signature)?;
        }
        Ok(None)
    }

    /// Applies the callee's side of a return to the result in transit.
    fn pass_result(&mut self, function: FuncId) -> Result<(), Reason> {
        let (result, target) = (&self.signature_of(function).result, self.program.target);
        if let Some(ty) =
            result.as_ref().map(|result| result.ty).filter(|ty| may_use_x87(target, *ty))
        {
            let width = target.scalar_bits(ty.element());
            self.state
                .in_transit
                .iter_mut()
                .for_each(|lane| *lane = float::through_x87(width, *lane));
        }
        self.enforce(result.as_slice())
    }

    /// Applies the caller's side of a return, and defines the call's value.
    fn receive(&mut self, step: &Step, stated: &Signature) -> Result<(), Reason> {
        self.enforce(stated.result.as_slice())?;
        let State { registers, in_transit, .. } = &mut *self.state;
        registers[step.result.lanes()].copy_from_slice(in_transit);
        self.complete(step);
        Ok(())
    }

    fn call_library(
        &mut self,
        step: &Step,
        action: Action,
        args: &[Register],
    ) -> Result<(), Reason> {
        let State { registers, in_transit, .. } = &*self.state;
        if !args.iter().map(|arg| &registers[arg.start as usize]).eq(in_transit) {
            return Err(Reason::BrokenPromise);
        }
        let operands = std::array::from_fn(|index| args.get(index).copied().unwrap_or_default());
        self.compute(&Step { action, operands, ..*step })?;
        self.send(&[step.result]);
        Ok(())
    }

    fn call_declared(&mut self, step: &Step, function: FuncId) -> Result<(), Reason> {
        let (signature, ordinal) = (self.signature_of(function), self.declared_calls.len());
        if ordinal == MAX_DECLARED_CALLS {
            return Err(Reason::DeclaredCallLimit);
        }
        let State { memory, visibility, in_transit, .. } = &mut *self.state;
        let target = self.program.target;
        let arguments = signature.params.iter().enumerate().flat_map(|(index, param)| {
            let is_address =
                param.ty.lanes() == 1 && target.bits(param.ty) == target.pointer_bits();
            std::iter::repeat_n(u16::try_from(index).ok().filter(|_| is_address), param.ty.lanes())
        });
        memory.stack.seal_frame(step.flags.contains(Flags::TAIL));
        let Seen { addresses, words } =
            visibility.at_call(memory, arguments.zip(in_transit.iter().copied()));
        memory.stack.seal_frame(false);
        let mut start = 0;
        let args = signature.params.iter().map(|param| {
            start += param.ty.lanes();
            RunValue::observed(param.ty, &in_transit[start - param.ty.lanes()..start])
        });
        self.declared_calls.push(DeclaredCall {
            function,
            args: args.collect(),
            addresses,
            memory: words,
        });
        in_transit.clear();
        if let Some(result) = &signature.result {
            let lanes =
                declared_result(self.conditions.noise, ordinal, result.ty, self.program.target);
            in_transit.extend(lanes.map(LaneValue::Known));
        }
        Ok(())
    }
}

/// Whether a call that states `stated` may reach a function of signature `actual`. The sender of a
/// value must provide the extension that its receiver relies on. A receiver that states none still
/// relies on zeros above an `i1` in some conventions, and on nothing else.
fn agree(stated: &Signature, actual: &Signature) -> bool {
    let passes = |(sent, received): (&Param, &Param)| {
        sent.ty == received.ty
            && match received.extension {
                Some(wanted) => sent.extension == Some(wanted),
                None => (sent.ty, sent.extension) != (Type::I1, Some(Extension::Sign)),
            }
    };
    stated.convention == actual.convention
        && stated.params.len() == actual.params.len()
        && stated.result.is_some() == actual.result.is_some()
        && stated.params.iter().zip(&actual.params).all(passes)
        && actual.result.iter().zip(&stated.result).all(passes)
}

/// Whether a result may come back in an x87 register.
fn may_use_x87(target: Target, ty: Type) -> bool {
    ty.element().is_float()
        && match target.x87_results() {
            X87Results::AllButFullVectors => target.bits(ty) != 128,
            X87Results::OddVectors => !ty.lanes().is_power_of_two(),
            X87Results::None => false,
        }
}
