//! Carries orders over where there are no counts to make them anew from.

use foldhash::{HashMap, HashSet};

use super::matching::Matching;
use super::shape::Shape;
use crate::propeller::binary::{Binary, Cfg};
use crate::propeller::cluster::{BlockId, Function, Name};
use crate::propeller::describe::Described;
use crate::propeller::symbols::{SymbolOrder, cold_symbols, hot_symbols, split_part};
use crate::{Result, elf, pairing};

/// The old clusters in the new ids. A hot block without a place in them follows a predecessor that
/// has lost its fall-through, or else goes last.
pub(super) fn clusters(
    lines: &Function,
    old: &Shape,
    cfg: &Cfg,
    matching: &Matching,
    is_hot: &[bool],
) -> Vec<Vec<BlockId>> {
    let matched = (0..is_hot.len()).filter_map(|to| Some((matching.own_partner(to)?, to)));
    let mut moved: HashMap<u32, usize> = matched.map(|(from, to)| (old.blocks[from].id, to)).collect();
    let originals = |cluster: &Vec<BlockId>| {
        cluster.iter().filter(|id| id.clone == 0).filter_map(|id| moved.remove(&id.base)).collect()
    };
    let mut clusters: Vec<Vec<usize>> = lines.clusters.iter().map(originals).collect();
    clusters.iter_mut().for_each(|cluster| cluster.retain(|&block| block != 0));
    let first = lines.clusters.iter().position(|cluster| cluster.contains(&0.into())).unwrap_or(0);
    clusters[first].insert(0, 0);

    let mut is_waiting = is_hot.to_vec();
    clusters.iter().flatten().for_each(|&block| is_waiting[block] = false);
    let mut follow = |placed: &mut Vec<usize>, next: Option<usize>| {
        while let Some(&last) = placed.last()
            && next.is_none_or(|next| cfg.graph.edge(last, next).is_none())
            && let Some(block) = cfg.graph.successors(last).filter(|&block| is_waiting[block]).min()
        {
            is_waiting[block] = false;
            placed.push(block);
        }
    };
    for cluster in &mut clusters {
        for block in std::mem::take(cluster) {
            follow(cluster, Some(block));
            cluster.push(block);
        }
        follow(cluster, None);
    }
    clusters[first].extend((0..is_waiting.len()).filter(|&block| is_waiting[block]));
    clusters
        .iter()
        .filter(|it| !it.is_empty())
        .map(|cluster| cluster.iter().map(|&block| cfg.id(block)).collect())
        .collect()
}

/// The old order under the new names. `origins` has the lines that each function came from. A
/// function that the old order lacks follows the one that `callers` has for it.
pub(super) fn order(
    old: &SymbolOrder,
    binary: &Binary,
    described: &[Described],
    origins: &HashMap<usize, &Function>,
    callers: &HashMap<usize, usize>,
) -> Result<SymbolOrder> {
    let mut by_old_name: HashMap<&[u8], Vec<&Described>> = HashMap::default();
    let mut followers: HashMap<usize, Vec<&Described>> = HashMap::default();
    for one in described {
        let old_names = origins.get(&one.index).map_or(&one.function.names, |lines| &lines.names);
        old_names.iter().for_each(|name| by_old_name.entry(name).or_default().push(one));
        callers
            .get(&one.index)
            .into_iter()
            .for_each(|&caller| followers.entry(caller).or_default().push(one));
    }
    // Symbols that the profile does not cover, such as those of assembly files, keep their place too.
    let others =
        old.0.iter().map(|symbol| &**symbol).filter(|symbol| !by_old_name.contains_key(split_part(symbol).0));
    let renamed = new_names(&others.collect::<Vec<_>>(), binary)?;

    let (mut hot, mut cold): (Vec<Name>, Vec<Name>) = Default::default();
    for symbol in &old.0 {
        let (name, part) = split_part(symbol);
        hot.extend(renamed.get(&**symbol).filter(|_| part.is_empty()).map(|&name| name.into()));
        for one in by_old_name.get(name).into_iter().flatten() {
            match part {
                [] => {
                    let mut waiting = vec![*one];
                    while let Some(one) = waiting.pop() {
                        hot.extend(one.function.names.iter().cloned());
                        waiting.extend(followers.remove(&one.index).into_iter().flatten().rev());
                    }
                }
                b".cold" => cold.extend(cold_symbols(&one.function).filter(|_| one.has_cold_part)),
                _ => hot.extend(hot_symbols(&one.function).filter(|symbol| symbol.ends_with(part))),
            }
        }
    }
    hot.extend(described.iter().flat_map(|one| hot_symbols(&one.function)));
    cold.extend(described.iter().filter(|one| one.has_cold_part).flat_map(|one| cold_symbols(&one.function)));
    Ok(SymbolOrder::without_repeats(hot.into_iter().chain(cold)))
}

fn new_names<'a>(symbols: &[&'a [u8]], binary: &Binary<'a>) -> Result<HashMap<&'a [u8], &'a [u8]>> {
    let mut seen = HashSet::default();
    let defined = elf::functions(&binary.image.elf)?;
    let defined: Vec<&[u8]> =
        defined.iter().map(|symbol| symbol.name).filter(|&name| seen.insert(name)).collect();
    Ok(pairing::pair(symbols, &defined)
        .pairs
        .iter()
        .map(|&(old, new, _)| (symbols[old], defined[new]))
        .collect())
}
