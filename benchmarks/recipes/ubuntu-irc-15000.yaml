# The MADNet row of ubuntu-irc.yaml on more data. Nothing else differs, so the two runs show what the data adds.
format_version: 1
title: Ubuntu IRC, 15,000 responses
columns: [loss, wrong_parent_gap, other_context_gap, rank_first, reply_changes, commonest_share, echo_share, distinct2, bleu4, rouge_l]
intervals: [loss, rank_first, reply_changes, commonest_share]
settings:
  dropout: 0
  data: {max_context: 4, hide_links: unnamed, train_examples: 15000}
  training:
    max_steps: 938  # one pass, shared between adaptation and the M step
    num_train_epochs: 1.0  # with max_steps, these two only set the shares
    em_epochs: 1.0
    per_device_train_batch_size: 16
    em_holdout: 0
  scoring: {probes: 400}
rows:
  madnet: {title: MADNet}
