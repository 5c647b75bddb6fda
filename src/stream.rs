//! Renders on all threads and writes in order, through a few buffers that stay in the cache.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Writes what `render` makes of each of `items`. `render` must not start parallel work.
pub(crate) fn stream<T: Sync>(
    items: &[T],
    lanes: usize,
    out: &mut (dyn Write + Send),
    render: impl Fn(&T, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let state = State {
        taken: 0,
        written: 0,
        free: vec![Vec::new(); 2 * lanes],
        rendered: BTreeMap::new(),
        out: Some(out),
        error: None,
    };
    let queue = Queue { state: Mutex::new(state), freed: Condvar::new() };
    let work = || {
        let _on_panic = StopOthers(&queue);
        while let Some((number, mut buffer)) = queue.take(items.len()) {
            render(&items[number], &mut buffer);
            queue.deliver(number, buffer);
        }
    };
    if lanes == 1 {
        work();
    } else {
        rayon::in_place_scope(|scope| {
            (1..lanes).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
    queue.lock().error.take().map_or(Ok(()), Err)
}

struct Queue<'a> {
    state: Mutex<State<'a>>,
    freed: Condvar,
}

/// Keeps the other threads from waiting for an item that a panicking one will never deliver.
struct StopOthers<'q, 'a>(&'q Queue<'a>);

impl Drop for StopOthers<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.lock().error = Some(io::ErrorKind::Other.into());
            self.0.freed.notify_all();
        }
    }
}

struct State<'a> {
    /// How many items have been handed out, and how many written.
    taken: usize,
    written: usize,
    free: Vec<Vec<u8>>,
    /// Waiting for an earlier item.
    rendered: BTreeMap<usize, Vec<u8>>,
    /// `None` while a thread is writing.
    out: Option<&'a mut (dyn Write + Send)>,
    error: Option<io::Error>,
}

impl<'a> Queue<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next of `count` items and an empty buffer for it, unless the work is over.
    fn take(&self, count: usize) -> Option<(usize, Vec<u8>)> {
        let is_over = |state: &State| state.taken == count || state.error.is_some();
        let waited = self.freed.wait_while(self.lock(), |state| state.free.is_empty() && !is_over(state));
        let mut state = waited.ok().filter(|state| !is_over(state))?;
        state.taken += 1;
        Some((state.taken - 1, state.free.pop()?))
    }

    /// Hands in an item, and writes whatever is then next unless another thread is doing that.
    fn deliver(&self, number: usize, buffer: Vec<u8>) {
        let mut state = self.lock();
        state.rendered.insert(number, buffer);
        let Some(out) = state.out.take() else { return };
        while let (next, None) = (state.written, &state.error)
            && let Some(mut buffer) = state.rendered.remove(&next)
        {
            drop(state);
            let result = out.write_all(&buffer);
            buffer.clear();
            state = self.lock();
            state.error = state.error.take().or(result.err());
            state.written += 1;
            state.free.push(buffer);
            self.freed.notify_all();
        }
        state.out = Some(out);
    }
}
