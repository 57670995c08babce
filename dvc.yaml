# Generated from the code by `make docs`.
stages:
  params:
    desc: Validate params.yaml, and note what each stage depends on
    cmd: evalstrata stage params
    deps:
      - data/manifests/releases
      - pipeline/evalstrata
    params:
      - params.yaml:
    outs:
      - data/build/params
  ingest:
    desc: Read and validate the candidate items
    cmd: evalstrata stage ingest
    deps:
      - data/build/params/ingest.json
      - data/sources
      - data/errata.yaml
    outs:
      - data/build/ingest
      - data/manifests/ingest.json:
          cache: false
  dedup:
    desc: Find repeats, conflicts and families
    cmd: evalstrata stage dedup
    deps:
      - data/build/params/dedup.json
      - data/build/ingest
      - data/manifests/ingest.json
    outs:
      - data/build/dedup
      - data/manifests/dedup.json:
          cache: false
  contamination:
    desc: Look for the items in training text
    cmd: evalstrata stage contamination
    deps:
      - data/build/params/contamination.json
      - data/corpora
      - data/build/ingest
      - data/manifests/ingest.json
    outs:
      - data/build/contamination
      - data/manifests/contamination.json:
          cache: false
  tag:
    desc: Give each item a level by rule
    cmd: evalstrata stage tag
    deps:
      - data/build/params/tag.json
      - data/evidence
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
    outs:
      - data/build/tag
      - data/manifests/tag.json:
          cache: false
  calibrate:
    desc: Test the levels against pilot results, and apply decisions
    cmd: evalstrata stage calibrate
    deps:
      - data/build/params/calibrate.json
      - data/evidence
      - data/decisions.yaml
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
      - data/build/tag
      - data/manifests/tag.json
    outs:
      - data/build/calibrate
      - data/manifests/calibrate.json:
          cache: false
  sample:
    desc: Draw a balanced sample
    cmd: evalstrata stage sample
    deps:
      - data/build/params/sample.json
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
      - data/build/contamination
      - data/manifests/contamination.json
      - data/build/tag
      - data/manifests/tag.json
      - data/build/calibrate
      - data/manifests/calibrate.json
    outs:
      - data/build/sample
      - data/manifests/sample.json:
          cache: false
  audit:
    desc: Measure agreement, coverage and timeliness, and rank doubtful items
    cmd: evalstrata stage audit
    deps:
      - data/build/params/audit.json
      - data/annotations
      - data/decisions.yaml
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
      - data/build/contamination
      - data/manifests/contamination.json
      - data/build/tag
      - data/manifests/tag.json
      - data/build/calibrate
      - data/manifests/calibrate.json
      - data/build/sample
      - data/manifests/sample.json
    outs:
      - data/build/audit
      - data/manifests/audit.json:
          cache: false
      - reports/audit.json:
          cache: false
  freeze:
    desc: Write the draft release
    cmd: evalstrata stage freeze
    deps:
      - data/build/params/freeze.json
      - data/decisions.yaml
      - data/errata.yaml
      - data/manifests/releases
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
      - data/build/contamination
      - data/manifests/contamination.json
      - data/build/tag
      - data/manifests/tag.json
      - data/build/calibrate
      - data/manifests/calibrate.json
      - data/build/sample
      - data/manifests/sample.json
      - data/build/audit
      - data/manifests/audit.json
      - reports/audit.json
    outs:
      - data/build/freeze
      - data/manifests/freeze.json:
          cache: false
  report:
    desc: Write the report and the metrics
    cmd: evalstrata stage report
    deps:
      - data/build/params/report.json
      - data/build/ingest
      - data/manifests/ingest.json
      - data/build/dedup
      - data/manifests/dedup.json
      - data/build/contamination
      - data/manifests/contamination.json
      - data/build/tag
      - data/manifests/tag.json
      - data/build/calibrate
      - data/manifests/calibrate.json
      - data/build/sample
      - data/manifests/sample.json
      - data/build/audit
      - data/manifests/audit.json
      - reports/audit.json
      - data/build/freeze
      - data/manifests/freeze.json
    outs:
      - reports/index.html
      - data/manifests/report.json:
          cache: false
    metrics:
      - reports/metrics.json:
          cache: false
    plots:
      - reports/plots/funnel.json:
          cache: false
          template: bar_horizontal_sorted
          x: rows
          y: outcome
          title: What became of the rows read
      - reports/plots/levels.json:
          cache: false
          template: bar_horizontal_sorted
          x: items
          y: level
          title: Released items by level
      - reports/plots/domains.json:
          cache: false
          template: bar_horizontal_sorted
          x: items
          y: domain
          title: Released items by domain
      - reports/plots/pass_rates.json:
          cache: false
          template: bar_horizontal_sorted
          x: pass_rate
          y: level
          title: Pilot pass rate by level
      - reports/plots/agreement.json:
          cache: false
          template: bar_horizontal_sorted
          x: alpha
          y: stratum
          title: Krippendorff's alpha by stratum
      - reports/plots/detectable.json:
          cache: false
          template: bar_horizontal_sorted
          x: difference
          y: level
          title: Smallest detectable difference by level
