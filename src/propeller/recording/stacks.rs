//! Follows what each process has mapped, and adds up its branch stacks by file.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Addresses, Object, Recording, comparable_build_id, summed};
use crate::lines::split_once;
use crate::propeller::cluster::Name;
use crate::{Code, Diagnostic, Result};

/// The process that perf lists the kernel and its modules under.
const KERNEL: i32 = -1;
const KERNEL_NAME: &[u8] = b"[kernel.kallsyms]";
/// Stands for an address in another file.
const ELSEWHERE: u64 = u64::MAX;

/// Executable memory, as perf reports it.
#[derive(Clone)]
pub(super) struct Mapping {
    pub process: i32,
    pub start: u64,
    pub length: u64,
    pub offset: u64,
    pub path: Name,
    pub build_id: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
struct Window {
    start: u64,
    end: u64,
    /// Added to an address, it gives the object's own name for the place.
    shift: u64,
    object: usize,
}

/// Windows by their start. They do not overlap.
type Space = BTreeMap<u64, Window>;

/// A branch's source and target, and the source of the next branch.
type Step = [u64; 3];

pub(super) struct Stacks {
    /// The first holds what is in no known file.
    objects: Vec<(Object, HashMap<Step, u64>)>,
    numbers: HashMap<(Name, Vec<u8>, Addresses), usize>,
    /// A child shares its parent's until either maps something.
    processes: HashMap<i32, Rc<Space>>,
    /// The latest mapping of each address in any process, for samples that do not say whose they are.
    everyone: Option<Space>,
    pub lost_samples: u64,
}

impl Stacks {
    /// If `processes_may_be_unknown`, an address that its process lacks is looked up in all the others.
    pub fn new(processes_may_be_unknown: bool) -> Self {
        Self {
            objects: vec![Default::default()],
            numbers: HashMap::default(),
            processes: HashMap::default(),
            everyone: processes_may_be_unknown.then(Space::new),
            lost_samples: 0,
        }
    }

    pub fn knows(&self, process: i32) -> bool {
        self.processes.contains_key(&process)
    }

    pub fn map(&mut self, Mapping { process, start, length, offset, path, build_id }: Mapping) {
        // The kernel's path ends in the name of a symbol, and its offset is where that symbol was.
        let (path, addresses, shift) = match split_once(&path, b']').filter(|_| path.starts_with(KERNEL_NAME))
        {
            Some((_, symbol)) => {
                (KERNEL_NAME.into(), Addresses::FromSymbol(symbol.into()), offset.wrapping_neg())
            }
            None => (path, Addresses::FileOffsets, offset.wrapping_sub(start)),
        };
        let key = (path, comparable_build_id(&build_id), addresses);
        let object = *self.numbers.entry(key).or_insert_with_key(|key| {
            let (path, build_id, addresses) = key.clone();
            self.objects
                .push((Object { path, build_id, addresses, ..Object::default() }, HashMap::default()));
            self.objects.len() - 1
        });
        let window = Window { start, end: start.saturating_add(length), shift, object };
        let own = Rc::make_mut(self.processes.entry(process).or_default());
        self.everyone.iter_mut().chain([own]).for_each(|space| insert(space, window));
    }

    pub fn fork(&mut self, parent: i32, child: i32) {
        let space = self.processes.get(&parent).cloned().unwrap_or_default();
        self.processes.insert(child, space);
    }

    pub fn exec(&mut self, process: i32) {
        self.processes.remove(&process);
    }

    /// `stack` has the source and target of each branch, the newest first.
    ///
    /// A branch counts together with the run that follows it, so the newest, whose run is unknown,
    /// only ends the run before it. That keeps the counts of blocks and edges consistent.
    pub fn sample(&mut self, process: Option<i32>, stack: &[[u64; 2]]) {
        let own = process.and_then(|process| self.processes.get(&process));
        let spaces =
            [own.map(Rc::as_ref), self.processes.get(&KERNEL).map(Rc::as_ref), self.everyone.as_ref()];
        let mut recent = Window::default();
        let mut locate = |address: u64| {
            if !(recent.start..recent.end).contains(&address) {
                let holding = |space: &&Space| {
                    Some(*space.range(..=address).next_back()?.1).filter(|it| address < it.end)
                };
                recent = spaces.iter().flatten().find_map(holding).unwrap_or_default();
            }
            (recent.object, address.wrapping_add(recent.shift))
        };
        let Some(([newest, _], older)) = stack.split_first() else { return };
        // An address of 0 is one that the kernel hides, or a slot that was never filled.
        let mut until = (*newest != 0).then(|| locate(*newest));
        for &[from, to] in older {
            let ((object, target), source) = (locate(to), (from != 0).then(|| locate(from)));
            let here =
                |place: Option<(usize, u64)>| place.filter(|it| it.0 == object).map_or(ELSEWHERE, |it| it.1);
            if to != 0 {
                *self.objects[object].1.entry([here(source), target, here(until)]).or_default() += 1;
            }
            until = source;
        }
    }

    /// `build_ids` are by path.
    pub fn finish(self, build_ids: &HashMap<Name, Vec<u8>>) -> Result<Recording> {
        let object = |(mut object, steps): (Object, HashMap<Step, u64>)| {
            let whole = || steps.iter().filter(|([.., until], _)| *until != ELSEWHERE);
            object.runs = summed(whole().map(|(&[_, to, until], &count)| (to, until, count)));
            let within = whole().filter(|([from, ..], _)| *from != ELSEWHERE);
            object.branches = summed(within.map(|(&[from, to, _], &count)| (from, to, count)));
            object.broken_runs = steps.values().sum::<u64>() - object.weight();
            if let Some(id) = build_ids.get(&object.path).filter(|_| object.build_id.is_empty()) {
                object.build_id = comparable_build_id(id);
            }
            object
        };
        let objects: Vec<Object> =
            self.objects.into_iter().filter(|it| !it.1.is_empty()).map(object).collect();
        if objects.is_empty() {
            return Err(no_stacks("the recording has no branch stacks"));
        }
        Ok(Recording { objects, lost_samples: self.lost_samples })
    }
}

pub(super) fn no_stacks(message: &str) -> Diagnostic {
    Diagnostic::new(Code::NoBranches, message).with_help(
        "record with `perf record -b`, and print with `perf script -F pid,brstack --show-mmap-events`; \
         without LBR, use valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes",
    )
}

/// What `window` covers of older windows is gone.
fn insert(space: &mut Space, window: Window) {
    let overlapped =
        space.range(..window.end).rev().map(|(_, old)| *old).take_while(|old| old.end > window.start);
    for old in overlapped.collect::<Vec<_>>() {
        space.remove(&old.start);
        let remains = [Window { end: window.start, ..old }, Window { start: window.end, ..old }];
        space.extend(remains.into_iter().filter(|part| part.start < part.end).map(|part| (part.start, part)));
    }
    space.extend((window.start < window.end).then_some((window.start, window)));
}
