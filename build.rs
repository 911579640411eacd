//! Every run starts this binary once or twice, and on Linux much of a start is the dynamic loader's work.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|actual| actual == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE")
        .is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        // The unwinder is linked in, so that libgcc_s need not be loaded. glibc stays dynamic, so that names resolve as
        // they do for every other program.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
