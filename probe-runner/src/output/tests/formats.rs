use insta::assert_snapshot;
use model::reason::Reason;

use super::fixtures::{clock, degraded, every_record, failing, hostile, ok, wechat};
use crate::output::{Format, Palette, nagios, text};

#[test]
fn text_gives_a_pass_one_line_and_the_rest_their_evidence() {
    assert_snapshot!(Format::Text.render(&every_record(), Palette::NONE));
}

#[test]
fn text_is_coloured_by_status() {
    let shown = Format::Text.render(&every_record(), Palette::COLOURED);
    assert_snapshot!(shown.replace('\x1b', "␛"));
}

#[test]
fn a_whole_record_leaves_nothing_out() {
    let records = [ok(), degraded(), failing(), hostile()];
    let shown = records.map(|record| text::whole(&record, Palette::NONE, &clock()));
    assert_snapshot!(shown.join("\n"));
}

#[test]
fn wechat_results_have_lines_for_scripts() {
    let records = [
        wechat(Reason::Unverified, Some(0)),
        wechat(Reason::Empty, Some(0)),
        wechat(Reason::ContainerDown, None),
    ];
    assert_snapshot!(Format::Text.render(&records, Palette::NONE));
}

#[test]
fn totals_name_only_the_statuses_that_occur() {
    let records = [failing(), ok(), ok()];
    assert_eq!(text::totals(&records), "2 ok, 1 failing");
}

#[test]
fn json_has_a_record_on_each_line() {
    assert_snapshot!(Format::Json.render(&every_record(), Palette::NONE));
}

#[test]
fn junit_tells_failures_from_errors() {
    assert_snapshot!(Format::Junit.render(&every_record(), Palette::NONE));
}

#[test]
fn nagios_lists_several_probes_under_their_totals() {
    assert_snapshot!(Format::Nagios.render(&every_record(), Palette::NONE));
}

#[test]
fn nagios_gives_one_probe_one_line() {
    assert_snapshot!(Format::Nagios.render(&[degraded()], Palette::NONE));
}

#[test]
fn a_bar_in_an_error_does_not_start_nagios_performance_data() {
    assert_eq!(nagios::error("a | b\nc"), "PROBE UNKNOWN - a ¦ b\\nc\n");
}

#[test]
fn prometheus_has_a_gauge_for_each_measure() {
    assert_snapshot!(Format::Prometheus.render(&every_record(), Palette::NONE));
}

#[test]
fn prometheus_leaves_out_a_gauge_with_no_sample() {
    assert_eq!(Format::Prometheus.render(&[], Palette::NONE), "");
}
