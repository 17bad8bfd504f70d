# Graph and flat models on one small budget. From github.com/jkkummerfeld/irc-disentanglement, pass data/train as
# --train and data/dev as --test. Learning settings that are not stated are the package's defaults, for every row.
format_version: 1
title: Ubuntu IRC, 4,000 responses
columns: [loss, wrong_parent_gap, other_context_gap, rank_first, reply_changes, commonest_share, echo_share, distinct2, bleu4, rouge_l]
intervals: [loss, rank_first, reply_changes, commonest_share]
equal_steps: true
settings:
  dropout: 0  # as the default preset has
  tags: role
  data: {max_context: 4, hide_links: unnamed, train_examples: 4000}
  training:
    max_steps: 250  # one pass; a row with EM shares them between adaptation and the M step
    num_train_epochs: 1.0  # with max_steps, these two only set the shares
    em_epochs: 1.0
    per_device_train_batch_size: 16
    em_holdout: 0  # held-out links would take their responses out of training
  # The default preset's, for all.
  decoding: {do_sample: true, temperature: 0.5, top_k: 50, no_repeat_ngram_size: 3, end_bias: -0.7}
  scoring: {probes: 400}
rows:
  madnet: {title: MADNet, seeds: 3}
  flat-bart-latest:  # the parent and the latest messages, linked only by leading names
    title: Flat BART, latest messages
    model: bart
    preset: hetermpc-bart
    seeds: 3
  flat-bart-thread:  # exactly MADNet's rows, with the linker's addressees
    title: Flat BART, MADNet's context
    model: bart
    preset: madnet
    seeds: 3
  madnet-no-em: {title: MADNet without EM, training: {em_iterations: 0}}
  madnet-no-em-no-latent:
    title: MADNet without EM and latent edges
    graph: {latent_edges: none}
    training: {em_iterations: 0}
  madnet-paper: {title: MADNet as in its paper, preset: madnet-paper, training: {em_iterations: 1}}
  hetermpc-bart: {title: HeterMPC-BART, preset: hetermpc-bart, training: {em_iterations: 0}}
  gpt2: {title: "GPT-2, latest messages", model: causal, preset: hetermpc-bart}
  hetermpc-bert: {title: HeterMPC-BERT, preset: hetermpc-bert, training: {em_iterations: 0}}
comparisons:
  - [madnet, flat-bart-latest]
  - [madnet, flat-bart-thread]
  - [flat-bart-thread, flat-bart-latest]
  - [madnet, madnet-no-em]
  - [madnet, madnet-no-em-no-latent]
  - [madnet-no-em, madnet-no-em-no-latent]
  - [madnet, madnet-paper]
  - [madnet, hetermpc-bart]
  - [madnet, gpt2]
  - [madnet, hetermpc-bert]
