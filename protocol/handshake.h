/* The first packet in each direction, and how two tapline ends recognise each other in them. */
#pragma once
#include "protocol/packet.h"

#define TL_PIPE_VERSION(major, minor, patch) ((uint32_t)(major) << 22 | (minor) << 12 | (patch))
#define TL_PIPE_MAJOR(version) ((version) >> 22)

/* An agent that can share memory ends its software version with this. */
#define TL_EXTENSION_TOKEN "tapline-ext/1"
/* One that has no memory to record in ends it with this. */
#define TL_NO_MEMORY_TOKEN "(no memory)"
#define TL_EXTENSION_MAGIC 0x4C504154u
#define TL_FEATURE_SHARED_MEMORY 1u

enum {
    TL_MAX_PACKET_VERSIONS = 128
};

typedef struct {
    uint32_t header, version;
} tl_packet_version;

typedef struct {
    uint32_t version;
    uint32_t max_data_length;
    uint32_t pid; /* in the client's own namespace */
    tl_text info, hardware_version, software_version, process_name;
    size_t n_versions;
    tl_packet_version versions[TL_MAX_PACKET_VERSIONS];
} tl_metadata;

/* Version 1.0.0 throughout, with the 13 packets that Arm NN lists. */
void tl_metadata_init(tl_metadata *metadata);
void tl_metadata_encode(tl_buffer *out, const tl_metadata *metadata);
tl_problem tl_metadata_decode(tl_reader body, tl_metadata *ret);
bool tl_metadata_offers_extension(const tl_metadata *metadata);

/* With no features, this is the plain, empty ack. */
void tl_ack_encode(tl_buffer *out, uint32_t features);
uint32_t tl_ack_features(tl_reader body);
