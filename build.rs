//! The vectors and the corpus are embedded, so a new file there must cause a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=conformance");
    println!("cargo::rerun-if-changed=corpus");
}
