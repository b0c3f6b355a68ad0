//! The guest's memory, as the harness reaches it.
//!
//! Every run starts from the same contents, whatever ran before. To make that cheap, only the top
//! of the stack is accessible at first, and the rest is filled with noise when it is first touched.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

use phidiff_ir::ByteOrder;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use super::harness::noise::Noise;
use super::{Cause, Fault};
use crate::address_space::{CODE, DATA, GUEST, PAGE, STACK, page_of, size};

/// How much of the stack is accessible from the start.
const FIRST_STACK: u64 = 2 * PAGE;

/// How many ranges of the data can be read-only.
pub const MAX_PROTECTED: usize = 16;

/// Memory that the harness has mapped and will unmap.
pub struct Mapping {
    start: NonNull<u8>,
    size: usize,
}

impl Mapping {
    /// # Safety
    /// The `size` bytes at `start` must be a mapping that nothing else will unmap.
    pub unsafe fn adopt(start: *mut std::ffi::c_void, size: usize) -> io::Result<Self> {
        Ok(Self { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory)?, size })
    }

    /// The address of a byte in the mapping, or of its end.
    pub fn at(&self, offset: usize) -> *mut u8 {
        assert!(offset <= self.size);
        self.start.as_ptr().wrapping_add(offset)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping's only owner, and what borrowed from it has ended.
        let _ = unsafe { mm::munmap(self.start.as_ptr().cast(), self.size) };
    }
}

/// Guest code changes this memory between any two calls, so it hands out no lasting references.
pub struct GuestMemory {
    /// All of [`GUEST`], inaccessible but for the ranges below and [`CODE`].
    mapping: Mapping,
    data_end: Cell<u64>,
    stack_floor: Cell<u64>,
    /// The starts and ends of the read-only ranges of the data, and how many there are.
    protected: [Cell<(u64, u64)>; MAX_PROTECTED],
    protected_count: Cell<usize>,
    noise: Cell<Noise>,
    order: ByteOrder,
}

impl GuestMemory {
    /// Reserves the guest's address space at `host_address` if that is free, and else anywhere.
    pub fn new(host_address: u64, order: ByteOrder) -> io::Result<Self> {
        let (hint, flags) = (host_address as *mut _, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: without `FIXED`, the new mapping replaces nothing and is ours alone.
        let mapping = unsafe {
            let start = mm::mmap_anonymous(hint, size(&GUEST), ProtFlags::empty(), flags)?;
            Mapping::adopt(start, size(&GUEST))?
        };
        // A native worker would inherit every emulator's, and have no room left for its own.
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes nothing in this process, and a child never uses the mapping.
        unsafe { mm::madvise(mapping.at(0).cast(), mapping.size, mm::Advice::LinuxDontFork) }?;
        let (data_end, stack_floor) = (DATA.start.into(), STACK.end.into());
        let (protected, protected_count, noise) = Default::default();
        let memory =
            Self { mapping, data_end, stack_floor, protected, protected_count, noise, order };
        memory.move_boundary(CODE.start, CODE.end)?;
        Ok(memory)
    }

    /// Where a guest address lies in the host.
    pub fn host_address(&self, address: u64) -> *mut u8 {
        self.mapping.at((address - GUEST.start) as usize)
    }

    /// Opens the pages from `from` up to `to`, or closes those from `to` up to `from`.
    fn move_boundary(&self, from: u64, to: u64) -> io::Result<()> {
        if from == to {
            return Ok(());
        }
        let open = MprotectFlags::READ | MprotectFlags::WRITE;
        let access = if from < to { open } else { MprotectFlags::empty() };
        let (start, size) = (self.host_address(from.min(to)), from.abs_diff(to) as usize);
        // SAFETY: the pages are in our mapping, and no reference into them is live.
        Ok(unsafe { mm::mprotect(start.cast(), size, access) }?)
    }

    /// Makes these pages of the data read-only until the next `reset` or `resize`.
    pub fn protect(&self, pages: Range<u64>) -> io::Result<()> {
        assert!(DATA.start <= pages.start && pages.end <= self.data_end.get());
        let count = self.protected_count.get();
        self.protected[count].set((pages.start, pages.end));
        self.protected_count.set(count + 1);
        let start = self.host_address(pages.start).cast();
        // SAFETY: the pages are in our mapping, and no reference into them is live.
        Ok(unsafe { mm::mprotect(start, size(&pages), MprotectFlags::READ) }?)
    }

    fn unprotect(&self) -> io::Result<()> {
        let mut ranges = self.protected[..self.protected_count.take()].iter().map(Cell::get);
        ranges.try_for_each(|(start, end)| self.move_boundary(start, end))
    }

    /// The first of `size` bytes at `address` that is in a read-only page of the data.
    pub fn first_protected(&self, address: u64, size: u64) -> Option<u64> {
        let mut ranges = self.protected[..self.protected_count.get()].iter().map(Cell::get);
        let range =
            ranges.find(|(start, end)| *start < address.saturating_add(size) && address < *end);
        range.map(|(start, _)| start.max(address))
    }

    /// Makes room for another program's data, and shrinks the stack.
    pub fn resize(&self, data_size: usize) -> io::Result<()> {
        self.unprotect()?;
        let data_end = (DATA.start + data_size as u64).next_multiple_of(PAGE).min(DATA.end);
        self.move_boundary(self.data_end.replace(data_end), data_end)?;
        let floor = STACK.end - FIRST_STACK;
        self.move_boundary(floor, self.stack_floor.replace(floor))
    }

    /// Sets the contents that a run starts with. `data` has the size last given to `resize`.
    pub fn reset(&self, data: &[u8], noise: Noise) -> Result<(), Fault> {
        self.unprotect().expect("opening pages again needs no new mapping");
        self.noise.set(noise);
        self.spoil_stack(STACK);
        self.write(DATA.start, data)?;
        let end = DATA.start + data.len() as u64;
        self.fill(end, 0, self.data_end.get() - end)
    }

    /// Gives these addresses their noise again, as far as they are in the stack that is in use.
    pub fn spoil_stack(&self, range: Range<u64>) {
        let (mut start, end) = (range.start.max(self.stack_floor.get()), range.end.min(STACK.end));
        while start < end {
            let stop = end.min(page_of(start) + PAGE);
            let page = self.noise.get().bytes(page_of(start));
            let noise = &page[(start % PAGE) as usize..][..(stop - start) as usize];
            // SAFETY: the stack is open from its floor up, and the noise is not in the guest.
            unsafe {
                ptr::copy_nonoverlapping(noise.as_ptr(), self.host_address(start), noise.len())
            }
            start = stop;
        }
    }

    /// Whether `address` is in the data or the stack, which grows to reach it.
    pub fn is_open(&self, address: u64) -> bool {
        let floor = self.stack_floor.get();
        if (STACK.start..floor).contains(&address) {
            let doubled = floor.saturating_sub(STACK.end - floor);
            let new_floor = page_of(address).min(doubled).max(STACK.start);
            if self.move_boundary(new_floor, floor).is_err() {
                return false;
            }
            self.stack_floor.set(new_floor);
            self.spoil_stack(new_floor..floor);
        }
        STACK.contains(&address) || (DATA.start..self.data_end.get()).contains(&address)
    }

    /// The host's pointer to `size` bytes, if the guest may make this `access` to them all.
    fn reach(&self, address: u64, size: u64, access: Cause) -> Result<*mut u8, Fault> {
        let end = match address {
            _ if size == 0 => return Ok(ptr::dangling_mut()),
            _ if access == Cause::Read && CODE.contains(&address) => CODE.end,
            _ if !self.is_open(address) => return Err(Fault::at(access, address)),
            _ if address < DATA.end => self.data_end.get(),
            _ => STACK.end,
        };
        if access == Cause::Write
            && let Some(protected) = self.first_protected(address, size)
        {
            Err(Fault::at(access, protected))
        } else if size <= end - address {
            Ok(self.host_address(address))
        } else {
            Err(Fault::at(access, end))
        }
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let source = self.reach(address, bytes.len() as u64, Cause::Read)?;
        // SAFETY: `reach` has checked the range, and no slice points into the guest.
        unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let target = self.reach(address, bytes.len() as u64, Cause::Write)?;
        // SAFETY: as in `read`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) };
        Ok(())
    }

    /// The ranges may overlap.
    pub fn copy(&self, to: u64, from: u64, size: u64) -> Result<(), Fault> {
        let (source, target) =
            (self.reach(from, size, Cause::Read)?, self.reach(to, size, Cause::Write)?);
        // SAFETY: `reach` has checked both ranges.
        unsafe { ptr::copy(source, target, size as usize) };
        Ok(())
    }

    pub fn fill(&self, address: u64, byte: u8, size: u64) -> Result<(), Fault> {
        let target = self.reach(address, size, Cause::Write)?;
        // SAFETY: `reach` has checked the range.
        unsafe { ptr::write_bytes(target, byte, size as usize) };
        Ok(())
    }

    /// Reads a number of up to 16 bytes.
    pub fn load(&self, address: u64, size: usize) -> Result<u128, Fault> {
        let mut bytes = [0; 16];
        self.read(address, &mut bytes[..size]).map(|()| self.order.read(&bytes[..size]))
    }

    pub fn store(&self, address: u64, size: usize, value: u128) -> Result<(), Fault> {
        let mut bytes = [0; 16];
        self.order.write(value, &mut bytes[..size]);
        self.write(address, &bytes[..size])
    }

    /// The first of these stack addresses that no longer holds its noise. They share a page.
    pub fn first_disturbed(&self, range: Range<u64>) -> Result<Option<u64>, Fault> {
        let start = self.reach(range.start, range.end - range.start, Cause::Read)?;
        // SAFETY: `reach` has checked the range, and the guest does not run during this call.
        let actual = unsafe { std::slice::from_raw_parts(start, size(&range)) };
        let noise = &self.noise.get().bytes(page_of(range.start))[(range.start % PAGE) as usize..];
        if noise.starts_with(actual) {
            return Ok(None);
        }
        Ok(range
            .zip(actual.iter().zip(noise))
            .find(|(_, (now, before))| now != before)
            .map(|at| at.0))
    }
}

/// Puts new code at `start`, and clears what the `old_size` bytes there before leave of themselves.
///
/// # Safety
/// `start` must be writable for the size of [`CODE`], and nothing may be running there.
pub unsafe fn replace_code(start: *mut u8, old_size: usize, code: &[u8]) {
    assert!(old_size.max(code.len()) <= size(&CODE));
    // SAFETY: both ranges lie in what the caller vouches for.
    unsafe {
        ptr::copy_nonoverlapping(code.as_ptr(), start, code.len());
        ptr::write_bytes(start.add(code.len()), 0, old_size.saturating_sub(code.len()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_follow_the_guests_byte_order() {
        let memory = GuestMemory::new(0, ByteOrder::Big).unwrap();
        memory.resize(4).unwrap();
        memory.store(DATA.start, 4, 0x0102_0304).unwrap();
        assert_eq!(memory.load(DATA.start, 1), Ok(1));
        assert_eq!(memory.load(DATA.start + 2, 2), Ok(0x0304));
    }
}
