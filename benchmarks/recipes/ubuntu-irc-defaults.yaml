# What the default length of the context and the default number of passes rest on.
# To keep dev out of the choice, pass two folders of train logs as --train and --test.
format_version: 1
title: Ubuntu IRC, context and passes
columns: [loss, rank_first]
intervals: [loss]
settings:
  dropout: 0
  data: {max_context: 4, hide_links: unnamed, train_examples: 1600}
  training:
    max_steps: 100  # one pass, shared between adaptation and the M step
    num_train_epochs: 1.0  # with max_steps, these two only set the shares
    em_epochs: 1.0
    per_device_train_batch_size: 16
    em_holdout: 0
  scoring: {examples: 1200, probes: 100}
rows:
  four-once: {title: "Four messages, one pass"}
  four-twice: {title: "Four messages, two passes", training: {max_steps: 200}}
  eight-once: {title: "Eight messages, one pass", data: {max_context: 8}}
  eight-twice: {title: "Eight messages, two passes", data: {max_context: 8}, training: {max_steps: 200}}
comparisons:
  - [four-twice, four-once]
  - [eight-once, four-once]
  - [eight-twice, eight-once]
  - [eight-twice, four-once]
