#include "protocol/handshake.h"

enum {
    EXTENSION_VERSION = 1,
    STRING_COUNT = 4,
    OFFSETS_AT = 16,
    POOL_AT = 40,
};

static const uint32_t known_packets[] = {
    TL_PACKET_METADATA,           TL_PACKET_ACK,
    TL_PACKET_COUNTER_DIRECTORY,  TL_PACKET_REQUEST_DIRECTORY,
    TL_PACKET_PERIODIC_SELECTION, TL_PACKET_JOB_SELECTION,
    TL_PACKET_ACTIVATE,           TL_PACKET_DEACTIVATE,
    TL_PACKET_PERIODIC_CAPTURE,   TL_PACKET_JOB_CAPTURE_BEFORE,
    TL_PACKET_JOB_CAPTURE_AFTER,  TL_PACKET_MESSAGE_DIRECTORY,
    TL_PACKET_TIMELINE,
};

void tl_metadata_init(tl_metadata *metadata)
{
    *metadata = (tl_metadata){
        .version = TL_PIPE_VERSION(1, 0, 0),
        .max_data_length = TL_PACKET_MAX_BODY,
        .n_versions = TL_COUNT(known_packets),
    };
    for (size_t i = 0; i < TL_COUNT(known_packets); i++)
        metadata->versions[i] = (tl_packet_version){known_packets[i], metadata->version};
}

void tl_metadata_encode(tl_buffer *out, const tl_metadata *metadata)
{
    const tl_text strings[STRING_COUNT] = {metadata->info, metadata->hardware_version,
                                           metadata->software_version, metadata->process_name};
    size_t body = tl_packet_begin(out, TL_PACKET_METADATA);

    tl_put_u32(out, TL_PIPE_MAGIC);
    tl_put_u32(out, metadata->version);
    tl_put_u32(out, metadata->max_data_length);
    tl_put_u32(out, metadata->pid);
    for (size_t at = OFFSETS_AT; at < POOL_AT; at += 4)
        tl_put_u32(out, 0);

    size_t offset_field = body + OFFSETS_AT;
    for (size_t i = 0; i < STRING_COUNT; i++, offset_field += 4) {
        tl_patch_u32(out, offset_field, out->size - body);
        tl_put_bytes(out, strings[i].data, strings[i].size);
        tl_put_u8(out, 0);
    }

    tl_patch_u32(out, offset_field, out->size - body);
    tl_put_u32(out, (uint32_t)metadata->n_versions << 16);
    for (size_t i = 0; i < metadata->n_versions; i++) {
        tl_put_u32(out, metadata->versions[i].header);
        tl_put_u32(out, metadata->versions[i].version);
    }
    tl_packet_end(out, body);
}

/* Follows the next offset in `fields`. */
static tl_reader follow_into_pool(tl_reader *fields, tl_reader body)
{
    uint32_t offset = tl_read_u32(fields);
    tl_reader target = tl_reader_at(body, offset);
    fields->failed |= target.failed || offset < POOL_AT;
    return target;
}

static tl_text read_pool_string(tl_reader *fields, tl_reader body)
{
    tl_reader at = follow_into_pool(fields, body);
    const char *text = (const char *)at.next;
    return fields->failed ? tl_text_of(NULL) : (tl_text){text, strnlen(text, at.left)};
}

static bool is_incompatible(tl_packet_version entry)
{
    uint32_t header = entry.header & 0xFFFF0000;
    if (header == TL_PACKET_ACTIVATE || header == TL_PACKET_DEACTIVATE)
        return false; /* they have no body to disagree about */
    for (size_t i = 0; i < TL_COUNT(known_packets); i++)
        if (header == known_packets[i])
            return TL_PIPE_MAJOR(entry.version) != 1;
    return false;
}

static tl_problem decode_versions(tl_reader table, tl_metadata *ret)
{
    ret->n_versions = tl_read_u32(&table) >> 16;
    if (ret->n_versions > TL_MAX_PACKET_VERSIONS)
        return "the version table has more than 128 entries";

    for (size_t i = 0; i < ret->n_versions; i++) {
        ret->versions[i].header = tl_read_u32(&table);
        ret->versions[i].version = tl_read_u32(&table);
        if (!table.failed && is_incompatible(ret->versions[i]))
            return "a packet's major version is not 1";
    }
    return table.failed ? "the version table runs past the end of the metadata" : NULL;
}

tl_problem tl_metadata_decode(tl_reader body, tl_metadata *ret)
{
    tl_reader fields = body;
    uint32_t magic = tl_read_u32(&fields);

    ret->version = tl_read_u32(&fields);
    ret->max_data_length = tl_read_u32(&fields);
    ret->pid = tl_read_u32(&fields);
    ret->info = read_pool_string(&fields, body);
    ret->hardware_version = read_pool_string(&fields, body);
    ret->software_version = read_pool_string(&fields, body);
    ret->process_name = read_pool_string(&fields, body);
    tl_reader table = follow_into_pool(&fields, body);

    if (fields.failed)
        return "the metadata is too short, or has an offset outside its pool";
    if (magic != TL_PIPE_MAGIC)
        return "the metadata has the wrong magic number";
    if (TL_PIPE_MAJOR(ret->version) != 1)
        return "the metadata's major version is not 1";
    return decode_versions(table, ret);
}

bool tl_metadata_offers_extension(const tl_metadata *metadata)
{
    tl_text version = metadata->software_version, token = tl_text_of(TL_EXTENSION_TOKEN);
    return version.size >= token.size &&
           tl_text_equal((tl_text){version.data + version.size - token.size, token.size}, token);
}

void tl_ack_encode(tl_buffer *out, uint32_t features)
{
    size_t body = tl_packet_begin(out, TL_PACKET_ACK);
    if (features) {
        tl_put_u32(out, TL_EXTENSION_MAGIC);
        tl_put_u32(out, EXTENSION_VERSION);
        tl_put_u32(out, features);
    }
    tl_packet_end(out, body);
}

uint32_t tl_ack_features(tl_reader body)
{
    uint32_t magic = tl_read_u32(&body);
    uint32_t version = tl_read_u32(&body);
    uint32_t features = tl_read_u32(&body);
    return magic == TL_EXTENSION_MAGIC && version == EXTENSION_VERSION ? features : 0;
}
