//! Patterns see a body as its reader would: decompressed, and in its declared charset.

use serde_json::Value;
use simulator::{Reply, Simulator, wire};

use crate::support::{Sandbox, assert_mentions, llm_probe, name_case, serve};

// Each of these is "ERROR: down" under a coding.
const GZIP: &str = "1f8b0800000000000203730d0af20fb25248c92fcf0300f357b1300b000000";
const DEFLATE: &str = "789c730d0af20fb25248c92fcf03001403039d";
const BROTLI: &str = "0b05804552524f523a20646f776e03";
const ZSTD: &str = "28b52ffd200b5900004552524f523a20646f776e";
const DEFLATE_THEN_GZIP: &str =
    "1f8b0800000000000203ab9853cccbf5897f5390c749fdf3cc0c22cccc73018c2f080413000000";

/// This is "错误" in GBK.
const GBK: &[u8] = b"\xb4\xed\xce\xf3";

fn from_hex(hex: &str) -> Vec<u8> {
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
        .collect()
}

fn serve_body(header: &'static str, value: &'static str, body: &[u8]) -> Simulator {
    name_case((header, value, String::from_utf8_lossy(body)));
    let body = body.to_vec();
    serve(move |_| Reply::head(200, &[(header, value)]).send(body.clone()))
}

/// Probes the server with these keys, and gives the record, which must have this reason.
#[track_caller]
fn assert_judged(server: &Simulator, keys: &str, reason: &str) -> Value {
    let url = server.base_url();
    let configuration = format!("[probes.p]\nkind = 'http'\nurl = '{url}'\n{keys}");
    Sandbox::with_config(&configuration).expect("run p", reason)
}

#[test]
fn a_compressed_body_is_decoded() {
    for (header, coding, body) in [
        ("content-encoding", "gzip", GZIP),
        ("Content-Encoding", "X-GZIP", GZIP),
        ("transfer-encoding", "gzip", GZIP),
        ("content-encoding", "deflate", DEFLATE),
        ("content-encoding", "br", BROTLI),
        ("content-encoding", "zstd", ZSTD),
        ("content-encoding", "deflate, gzip", DEFLATE_THEN_GZIP),
    ] {
        let server = serve_body(header, coding, &from_hex(body));
        let record = assert_judged(&server, "expect.not_matches = '^ERROR'", "expectation");
        assert_eq!(record["output"]["stdout"], "ERROR: down");
    }
}

#[test]
fn every_member_of_a_gzip_body_is_decoded() {
    let server = serve_body("content-encoding", "gzip", &from_hex(&GZIP.repeat(2)));
    assert_judged(&server, "expect.matches = 'downERROR'", "ok");
}

#[test]
fn a_body_that_cannot_be_decoded_is_ok_only_if_no_pattern_needs_it() {
    let gzip = from_hex(GZIP);
    for (header, value, body) in [
        ("content-encoding", "gzip", &gzip[..14]),
        ("content-encoding", "gzip", b"not gzip at all"),
        ("content-encoding", "compress", &gzip),
        ("content-encoding", "gzip, gzip, gzip, gzip, gzip", &gzip),
        (
            "content-type",
            "text/plain; charset=cp037",
            b"\xc5\xd9\xd9\xd6\xd9",
        ),
        ("content-type", "text/plain", GBK),
    ] {
        let server = serve_body(header, value, body);
        assert_judged(&server, "expect.not_matches = 'ERROR|错误'", "protocol");
        assert_judged(&server, "", "ok");
    }
}

#[test]
fn patterns_see_text_in_the_declared_charset() {
    let html = [b"<html><meta charset='gbk'>", GBK].concat();
    let xml = [b"<?xml version='1.0' encoding='GB18030'?>", GBK].concat();
    let commented = "<!-- <meta charset=latin1> --><meta charset=utf-8>错误";
    let utf16: Vec<u8> = "\u{feff}错误"
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    for (content_type, body) in [
        ("text/plain; charset=gbk", GBK),
        ("application/json;Charset=\"GB2312\"", GBK),
        ("text/html", &html),
        ("application/rss+xml", &xml),
        ("text/plain; charset=cp936", GBK),
        ("text/plain; charset=utf8mb4", "错误".as_bytes()),
        ("text/html", commented.as_bytes()),
        ("text/plain", &utf16),
    ] {
        let server = serve_body("content-type", content_type, body);
        assert_judged(&server, "expect.not_matches = '错误'", "expectation");
    }
}

#[test]
fn nothing_is_ruled_out_of_a_body_that_is_not_text() {
    let utf16: Vec<u8> = "ERROR".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for body in [from_hex(GZIP), utf16] {
        let server = serve_body("content-type", "text/plain; charset=utf-8", &body);
        assert_judged(&server, "expect.not_matches = 'ERROR'", "protocol");
    }
}

#[test]
fn ascii_and_bytes_are_still_found_in_a_binary_body() {
    let server = serve_body("content-type", "image/png", b"\x89PNG\xff");
    assert_judged(&server, r"expect.matches = '^(?-u:\x89)PNG'", "ok");
}

#[test]
fn a_providers_compressed_error_is_read() {
    let server = serve(|request| match request.index {
        0 => Reply::head(500, &[("content-encoding", "gzip")]).send(from_hex(GZIP)),
        _ => wire::healthy(request),
    });
    let record = Sandbox::new().expect(&llm_probe(&server, "m"), "server-error");
    assert_mentions(&record["summary"], "ERROR: down");
}
