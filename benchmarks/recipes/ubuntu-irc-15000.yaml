# MADNet on more of the data of ubuntu-irc.yaml: one pass as there, and otherwise the package's defaults.
format_version: 1
title: Ubuntu IRC, 15,000 responses
columns: [loss, wrong_parent_gap, other_context_gap, rank_first, reply_changes, commonest_share, echo_share, distinct2, bleu4, rouge_l]
intervals: [loss, rank_first, reply_changes, commonest_share]
settings:
  data: {hide_links: unnamed, train_examples: 15000}
  training: {num_train_epochs: 0.5, em_epochs: 0.5}
  scoring: {probes: 400}
rows:
  madnet: {title: MADNet}
