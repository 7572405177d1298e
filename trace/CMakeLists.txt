add_library(cb_trace STATIC
  codecs.c
  container.c
  events.c
  facts.c
  open.c
  prsd/decoder.c
  prsd/descriptor.c
  prsd/detector.c
  prsd/encoder.c
  prsd/grammar.c
  prsd/grammar_stream.c
  prsd/irregular.c
  prsd/order.c
  prsd/predictor.c
  prsd/sequitur.c
  prsd/urn.c
  text/lines.c
  text/formats.c
  text/source.c
  reader.c
  records.c
  second_stage.c
  signature.c
  writer.c
)
target_link_libraries(cb_trace PUBLIC cb_base PRIVATE deps::bz2 deps::zlib)
