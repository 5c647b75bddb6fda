//! The module that `layout` vectors are about, and what a compiler should make of it.
//!
//! It defines one function, `f`, in `a.c`. Block n stores 100 + n and goes on to n + 1 or n + 2; block 5 returns.

use std::fmt::Write;

use crate::propeller::Profile;
use crate::propeller::cluster::BlockId;

const BLOCKS: u32 = 6;

pub(in crate::harness) const MODULE: &str = r#"@sink = global i32 0
define void @f() !dbg !4 {
b0: store volatile i32 100, ptr @sink
  %c0 = load volatile i1, ptr @sink
  br i1 %c0, label %b1, label %b2
b1: store volatile i32 101, ptr @sink
  %c1 = load volatile i1, ptr @sink
  br i1 %c1, label %b2, label %b3
b2: store volatile i32 102, ptr @sink
  %c2 = load volatile i1, ptr @sink
  br i1 %c2, label %b3, label %b4
b3: store volatile i32 103, ptr @sink
  %c3 = load volatile i1, ptr @sink
  br i1 %c3, label %b4, label %b5
b4: store volatile i32 104, ptr @sink
  br label %b5
b5: store volatile i32 105, ptr @sink
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, unit: !0, spFlags: DISPFlagDefinition)
"#;

/// A line for each part of `f` in x86-64 `assembly`: its symbol, and its blocks in order.
pub(in crate::harness) fn observed_layout(assembly: &str) -> String {
    let mut layout = String::new();
    for line in assembly.lines() {
        let label = line
            .split_once(':')
            .map(|(label, _)| label)
            .filter(|label| *label == "f" || label.starts_with("f."));
        let stored = line.trim().strip_prefix("movl\t$10").and_then(|rest| rest.split_once(','));
        label.into_iter().for_each(|label| _ = write!(layout, "\n{label}:"));
        stored.into_iter().for_each(|(block, _)| _ = write!(layout, " {block}"));
    }
    format!("{}\n", layout.trim_start())
}

/// The same, from the rules.
pub(super) fn expected_layout(profile: &Profile) -> String {
    let applies = |module: &[u8]| [&b"a.c"[..], b"./a.c"].contains(&module);
    let function = (profile.functions.iter()).find(|function| {
        function.names.iter().any(|name| **name == *b"f") && function.module.as_deref().is_none_or(applies)
    });
    let mut clusters: Vec<Vec<BlockId>> =
        function.map(|function| function.clusters.clone()).unwrap_or_default();
    clusters.iter_mut().for_each(|cluster| cluster.retain(|id| id.base < BLOCKS));
    let unlisted = (0..BLOCKS).map(BlockId::from).filter(|id| !clusters.concat().contains(id)).collect();
    let symbols = (0..clusters.len()).map(|number| format!("f.__part.{number}")).chain(["f.cold".into()]);
    let mut parts: Vec<(String, Vec<BlockId>)> =
        symbols.zip(clusters.into_iter().chain([unlisted])).collect();
    parts.sort_by_key(|(_, blocks)| !blocks.contains(&0.into()));
    parts[0].0 = "f".into();
    parts[0].1.sort_by_key(|&id| id != 0.into());
    let line = |(symbol, blocks): &(String, Vec<BlockId>)| {
        format!("{symbol}:{}\n", blocks.iter().map(|id| format!(" {}", id.base)).collect::<String>())
    };
    parts.iter().filter(|(_, blocks)| !blocks.is_empty()).map(line).collect()
}
