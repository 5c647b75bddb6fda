//! Judges a compiler: whether it loads each sound sample profile, as shown by the IR that it makes
//! with it, and whether it obeys each cluster file, as shown by its assembly.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use super::implementation::{Answer, Attempt, Implementation, Tool};
use crate::harness::propeller;
use crate::harness::tree::save;
use crate::harness::vector::{Operation, Value, Vector};
use crate::sample::{Function, Location, Profile, Reader};
use crate::{Code, Result, Severity, inspect};

const PROFILE: &str = "sound.prof";
const CLUSTERS: &str = "clusters.txt";
const MODULE: &str = "module.ll";
const MOST_FUNCTIONS: usize = 50;

/// clang, or a compiler that takes its arguments.
pub struct Clang {
    tool: Tool,
}

/// A function of the test module, with one instruction at a line that the profile has samples for.
struct Probe {
    name: Vec<u8>,
    line: u32,
    entry_count: u64,
}

impl Probe {
    fn of(function: Function) -> Option<Self> {
        let (name, body) = (function.name().text()?, function.body());
        let line = body
            .lines()
            .map(|line| line.location())
            .find(|location| location.discriminator == 0 && location.line <= Location::MAX_LINE)?
            .line;
        // The compiler adds one, so that a sampled function is never taken for a dead one.
        let entry_count = function.head().checked_add(1).filter(|&count| count < 1 << 63)?;
        let is_found = !name.is_empty() && body.total() != 0 && !name.starts_with(b"llvm.");
        is_found.then(|| Self { name: name.into(), line, entry_count })
    }
}

impl Clang {
    /// Finds out what `program` is. Each case may take `timeout`.
    pub fn new(program: &Path, timeout: Duration) -> Result<Self> {
        Ok(Self { tool: Tool::new(program, timeout)? })
    }

    /// The name of its list of known deviations, such as `clang-22`.
    pub fn release(&self) -> Option<String> {
        Some(format!("clang-{}", self.tool.major_version("clang")?))
    }

    /// Compiles the fixed module with a cluster file.
    fn lay_out(&self, clusters: &[u8]) -> Result<Attempt> {
        let arguments =
            format!("--target=x86_64-linux-gnu -S -o - -fbasic-block-sections=list={CLUSTERS} {MODULE}");
        let files = vec![(CLUSTERS.into(), clusters.into()), (MODULE.into(), propeller::MODULE.into())];
        self.compile(files, &arguments, |assembly| {
            Answer::Accepted(Value::Bytes(propeller::observed_layout(assembly).into()))
        })
    }

    fn compile(
        &self,
        files: Vec<(String, Vec<u8>)>,
        arguments: &str,
        on_success: impl FnOnce(&str) -> Answer,
    ) -> Result<Attempt> {
        let folder = tempfile::tempdir()?;
        files.iter().try_for_each(|(name, bytes)| save(&folder.path().join(name), bytes))?;
        let arguments: Vec<String> = arguments.split_whitespace().map(String::from).collect();
        let (finished, command) = self.tool.run(folder.path(), &arguments)?;
        let said = finished.stderr.clone();
        let answer = Answer::of_process(finished, |output| on_success(&String::from_utf8_lossy(&output)));
        Ok(Attempt { answer, command: Some(command), files, said })
    }

    /// A module that defines functions of `profile` in such a way that a compiler applies their samples.
    pub fn module_for(profile: &Profile) -> String {
        module(&probes(profile))
    }
}

/// Contexts and pseudo-probes apply only to the code that they came from.
fn probes(profile: &Profile) -> Vec<Probe> {
    let applies =
        !(profile.traits().context_sensitive || profile.traits().probe_based || profile.traits().pre_inlined);
    profile.functions().filter(|_| applies).filter_map(Probe::of).take(MOST_FUNCTIONS).collect()
}

fn module(probes: &[Probe]) -> String {
    let mut ir = String::from(
        "@sink = global i32 0\n\
         attributes #0 = { noinline \"use-sample-profile\" \"sample-profile-suffix-elision-policy\"=\"none\" }\n\
         !llvm.dbg.cu = !{!0}\n\
         !llvm.module.flags = !{!2}\n\
         !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)\n\
         !1 = !DIFile(filename: \"module.c\", directory: \"/\")\n\
         !2 = !{i32 2, !\"Debug Info Version\", i32 3}\n\
         !3 = !DISubroutineType(types: !{})\n",
    );
    for (number, probe) in probes.iter().enumerate() {
        let name: String = probe.name.iter().map(|byte| format!("\\{byte:02X}")).collect();
        let (scope, line) = (4 + number, 1 + probe.line);
        _ = write!(
            ir,
            "define void @\"{name}\"() #0 section \".text.probe{number}\" !dbg !{scope} {{\n  \
               store volatile i32 {number}, ptr @sink, !dbg !DILocation(line: {line}, scope: !{scope})\n  \
               ret void\n\
             }}\n\
             !{scope} = distinct !DISubprogram(name: \"{name}\", file: !1, line: 1, type: !3, unit: !0, spFlags: DISPFlagDefinition)\n"
        );
    }
    ir
}

/// What the IR says that the compiler learned.
fn observe(ir: &str, probes: &[Probe]) -> Vec<u8> {
    let nodes: BTreeMap<&str, &str> = ir.lines().filter_map(|line| line.split_once(" = ")).collect();
    let value = |node: &str, key: &str| {
        let digits = node.strip_prefix(&format!("!{{!\"{key}\", i64 "))?.trim_end_matches('}');
        digits.parse::<i64>().ok().map(i64::cast_unsigned)
    };
    let entry_count = |number: usize| {
        let definition =
            ir.lines().find(|line| line.contains(&format!("section \".text.probe{number}\"")))?;
        value(nodes.get(definition.rsplit_once("!prof ")?.1.split(' ').next()?)?, "function_entry_count")
    };
    describe(
        nodes.values().find_map(|node| value(node, "TotalCount")),
        probes,
        (0..probes.len()).map(entry_count),
    )
}

fn describe(
    total: Option<u64>,
    probes: &[Probe],
    entry_counts: impl Iterator<Item = Option<u64>>,
) -> Vec<u8> {
    let shown = |count: Option<u64>| count.map_or("none".into(), |count| count.to_string());
    let functions = probes
        .iter()
        .zip(entry_counts)
        .map(|(probe, count)| format!("entry count of {}: {}\n", probe.name.escape_ascii(), shown(count)));
    format!("total count in the summary: {}\n{}", shown(total), functions.collect::<String>()).into()
}

impl Implementation for Clang {
    fn name(&self) -> String {
        self.tool.name("clang")
    }

    fn arguments(&self) -> Vec<String> {
        self.tool.arguments("--clang")
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        if vector.area() == "propeller" && vector.arguments == ["layout"] {
            return self.lay_out(&vector.inputs[0].bytes);
        }
        let file = match (vector.operation, &vector.expect) {
            (Operation::Merge, Some(Value::Bytes(output))) => output,
            (Operation::Decode | Operation::Lookup, Some(_)) => &vector.inputs[0].bytes,
            _ => return Ok(Answer::Unsupported("there is no profile to load".into()).into()),
        };
        let findings = inspect::check(file).findings;
        if findings.iter().any(|finding| {
            finding.severity == Severity::Error && finding.diagnostic.code() != Code::NoSamples
        }) {
            return Ok(Answer::Unsupported("`check` fails the profile".into()).into());
        }
        let (profile, summary) = (Profile::read(file)?, Reader::open(file)?.summary()?);
        let probes = probes(&profile);
        let wanted =
            describe(Some(summary.total_count), &probes, probes.iter().map(|probe| Some(probe.entry_count)));

        let files = vec![(PROFILE.to_owned(), file.clone()), (MODULE.to_owned(), module(&probes).into())];
        let probe_option = if profile.traits().probe_based { "-fpseudo-probe-for-profiling" } else { "" };
        // With profi, which clang may default to, the entry count would be inferred and not read.
        let arguments = format!(
            "-O1 -S -emit-llvm -o - {probe_option} -mllvm -sample-profile-use-profi=false -fprofile-sample-use={PROFILE} {MODULE}"
        );
        self.compile(files, &arguments, |ir| Answer::Viewed {
            seen: observe(ir, &probes),
            wanted: Some(wanted),
        })
    }
}
