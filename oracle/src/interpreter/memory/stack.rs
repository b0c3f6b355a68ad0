//! The objects on the stack, and when each may be used.

use std::ops::Range;

use super::bytes::Byte;
use crate::reference::{MAX_STACK_BYTES, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    /// Outside its lifetime markers.
    Dormant,
    /// No object, but a position that `stacksave` gave.
    Position,
    Freed,
}

#[derive(Clone, Copy, Debug)]
pub struct StackObject {
    start: u32,
    pub size: u32,
    pub align: u32,
    frame: u16,
    life: Life,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    first_object: usize,
    used_before: u64,
    /// While it makes a `tail` call, the frame's objects are out of reach.
    is_sealed: bool,
}

#[derive(Debug, Default)]
pub struct Stack {
    pub bytes: Vec<Byte>,
    /// Every object of the run, so that a stale address never finds a newer one.
    objects: Vec<StackObject>,
    /// The objects that are not freed, oldest first, each with the stack in use before it.
    allocated: Vec<(u32, u64)>,
    frames: Vec<Frame>,
    used: u64,
    pub most_used: u64,
}

impl Stack {
    pub fn reset(&mut self) {
        self.bytes.clear();
        self.objects.clear();
        self.allocated.clear();
        self.frames.clear();
        (self.used, self.most_used) = (0, 0);
    }

    fn grow(&mut self, size: u64) -> Result<(), Reason> {
        self.used = self.used.saturating_add(size);
        self.most_used = self.most_used.max(self.used);
        if self.used > MAX_STACK_BYTES { Err(Reason::StackLimit) } else { Ok(()) }
    }

    pub fn push_frame(&mut self, size: u64) -> Result<(), Reason> {
        let first_object = self.allocated.len();
        self.frames.push(Frame { first_object, used_before: self.used, is_sealed: false });
        self.grow(size)
    }

    pub fn pop_frame(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.free_from(frame.first_object);
            self.used = frame.used_before;
        }
    }

    pub fn seal_frame(&mut self, is_sealed: bool) {
        if let Some(frame) = self.frames.last_mut() {
            frame.is_sealed = is_sealed;
        }
    }

    fn free_from(&mut self, position: usize) {
        for (id, used_before) in self.allocated.drain(position..).rev() {
            let object = &mut self.objects[id as usize];
            object.life = Life::Freed;
            self.bytes.truncate(object.start as usize);
            self.used = used_before;
        }
    }

    pub fn allocate(&mut self, size: u64, align: u32, life: Life) -> Result<u32, Reason> {
        let id = self.objects.len() as u32;
        self.allocated.push((id, self.used));
        if life != Life::Position {
            // Machine code rounds a variable size up, and then aligns the stack pointer.
            self.grow(size.saturating_add(u64::from(align) + 16))?;
        }
        let (start, frame) = (self.bytes.len(), self.frames.len() as u16 - 1);
        self.objects.push(StackObject {
            start: start as u32,
            size: size as u32,
            align,
            frame,
            life,
        });
        self.bytes.resize(start + size as usize, Byte::ARBITRARY);
        Ok(id)
    }

    /// Frees all that was allocated after `stacksave` gave `id` in this frame.
    pub fn restore(&mut self, id: u32) -> Result<(), Reason> {
        let object = self.object(id);
        if object.life != Life::Position || usize::from(object.frame) + 1 != self.frames.len() {
            return Err(Reason::DeadObject);
        }
        self.free_from(self.allocated.partition_point(|(other, _)| *other <= id));
        Ok(())
    }

    /// A lifetime marker. Either kind leaves the contents undefined.
    pub fn set_life(&mut self, id: u32, life: Life) -> Result<(), Reason> {
        let object = &mut self.objects[id as usize];
        if !matches!(object.life, Life::Alive | Life::Dormant) {
            return Err(Reason::DeadObject);
        }
        object.life = life;
        self.bytes[object.start as usize..][..object.size as usize].fill(Byte::ARBITRARY);
        Ok(())
    }

    pub fn object(&self, id: u32) -> StackObject {
        self.objects[id as usize]
    }

    pub fn is_alive(&self, id: u32) -> bool {
        self.object(id).life == Life::Alive
    }

    pub fn is_usable(&self, id: u32) -> bool {
        self.is_alive(id) && !self.frames[usize::from(self.object(id).frame)].is_sealed
    }

    /// Where in `bytes` an access to an object lies.
    #[inline]
    pub fn locate(
        &self,
        id: u32,
        offset: u64,
        size: u64,
        align: u64,
    ) -> Result<Range<usize>, Reason> {
        let object = self.object(id);
        if !self.is_usable(id) {
            Err(Reason::DeadObject)
        } else if offset.saturating_add(size) > object.size.into() {
            Err(Reason::OutOfBounds)
        } else if (offset | u64::from(object.align)) & (align - 1) != 0 {
            Err(Reason::Misaligned)
        } else {
            let start = object.start as usize + offset as usize;
            Ok(start..start + size as usize)
        }
    }
}
