//! The pages of `report`, as a browser sees them.

use profseal::harness::propeller::{Features, Program};

use crate::support::{Scratch, has_tool, stdout_of};

const BROWSER: &str = "chromium";

/// The document that the browser makes of the page that `arguments` write.
fn document(scratch: &Scratch, arguments: &str) -> String {
    scratch.expect(0, &format!("report {arguments} -o page.html"));
    let page = format!("file://{}", scratch.path("page.html").display());
    let options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--user-data-dir=browser",
    ];
    String::from_utf8(stdout_of(scratch.command(BROWSER, options).args(["--dump-dom", &page]))).unwrap()
}

#[test]
fn names_stay_text() {
    if !has_tool(BROWSER) {
        return;
    }
    let scratch = Scratch::new();
    let odd = "\"><marquee>&amp;</title></style><!--";
    scratch.write(
        "<u>",
        format!("_ZNSt6vectorIiSaIiEE4sizeEv:9:1\n 1: 5\n 2: {odd}:4\n  0: 4\n{odd}:0:0\n 1: 1\n"),
    );
    let document = document(&scratch, "<u>");
    assert!(
        document.contains(">std::vector&lt;int, std::allocator&lt;int&gt; &gt;::size()</code>"),
        "{document}"
    );
    assert_eq!(
        document.matches(">\"&gt;&lt;marquee&gt;&amp;amp;&lt;/title&gt;&lt;/style&gt;&lt;!--</code>").count(),
        3
    );
    assert!(document.contains("<h1>&lt;u&gt;</h1>") && document.contains("has samples but a total of 0"));
    assert!(!document.contains("</marquee>") && !document.contains("</u>"));
}

#[test]
fn a_page_does_not_grow_with_its_profile() {
    let scratch = Scratch::new();
    let inlinees: String = (0..300).map(|line| format!(" {line}: g{line}:1\n  0: 1\n")).collect();
    let sizes = [200, 1000].map(|functions| {
        scratch.write(
            "in",
            (0..functions).map(|number| format!("f{number:04}:300:1\n{inlinees}")).collect::<String>(),
        );
        scratch.expect(0, "report in -o page.html");
        scratch.read("page.html").len()
    });
    assert!(sizes[1] < sizes[0] + 100 && sizes[1] < 2 << 20, "{sizes:?}");
}

#[test]
fn a_weighted_profile_has_its_classes_atoms_and_joins() {
    if !has_tool(BROWSER) {
        return;
    }
    let scratch = Scratch::new();
    let plan = "fn f(c: bool, x: i64) -> i64 {\nstart: br c, left, right\nleft: tail meet(x)\nright: tail meet(x)\n\
                meet(y: i64): z = add y, x\n  tail done(z)\ndone(w: i64): ret w\n}\n";
    scratch.write("f.plan", plan).expect(0, "plan profile f.plan -o sealed -- true 3");
    let (document, sealed) = (document(&scratch, "sealed"), scratch.text("sealed"));
    let classes = sealed.lines().filter_map(|line| line.strip_prefix("class ")?.split(' ').next());
    let places: Vec<usize> =
        classes.map(|class| document.find(&format!("<code>{class}</code>")).unwrap()).collect();
    assert!(places.len() > 3 && places.is_sorted());
    assert!(document.contains(">meet, instruction 0<") && document.contains(">selected<"), "{document}");
    assert!(scratch.expect(2, "report f.plan -o page.html").contains("profseal plan profile"));
}

#[test]
fn a_stale_cluster_profile_has_matched_and_inferred_blocks() {
    if !has_tool(BROWSER) {
        return;
    }
    let (scratch, program) = (Scratch::new(), Program::generate(1, 4, 30));
    scratch
        .write("app", program.to_elf(Features::ALL))
        .write("new", program.edited(1, 30).to_elf(Features::ALL));
    scratch.write("run", program.run(1, 20_000).to_callgrind());
    scratch.expect(0, "propeller generate --binary app --profile run --cc-profile stale");
    let blocks = |arguments| {
        let document = document(&scratch, arguments);
        assert!(document.contains("<polyline"), "{document}");
        ["matched", "inferred"].map(|class| document.contains(&format!("<g class=\"{class}\"")))
    };
    assert_eq!(blocks("stale"), [false, false]);
    assert_eq!(blocks("stale --binary app"), [true, false]);
    assert_eq!(blocks("stale --binary new --old-binary app"), [true, true]);
}
