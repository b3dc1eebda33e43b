#include "protocol/counters.h"

enum {
    VALUE_SIZE = 6
};

void tl_selection_encode(tl_buffer *out, const tl_selection *selection, const uint16_t *uids,
                         size_t n_uids)
{
    size_t body = tl_packet_begin(out, selection->header);
    if (n_uids > 0 || selection->period_us || selection->object) {
        if (selection->header == TL_PACKET_JOB_SELECTION)
            tl_put_u64(out, selection->object);
        else
            tl_put_u32(out, selection->period_us);
    }
    for (size_t i = 0; i < n_uids; i++)
        tl_put_u16(out, uids[i]);
    tl_packet_end(out, body);
}

tl_selection tl_selection_decode(tl_packet packet)
{
    tl_selection selection = {.header = packet.header, .uids = packet.body};
    if (packet.header == TL_PACKET_JOB_SELECTION)
        selection.object = tl_read_u64(&selection.uids);
    else
        selection.period_us = tl_read_u32(&selection.uids);
    return selection;
}

bool tl_selection_next(tl_selection *selection, uint16_t *ret_uid)
{
    *ret_uid = tl_read_u16(&selection->uids);
    return !selection->uids.failed;
}

void tl_counter_capture_encode(tl_buffer *out, const tl_counter_capture *capture,
                               const tl_counter_value *values, size_t n_values)
{
    size_t body = tl_packet_begin(out, capture->header);
    tl_put_u64(out, capture->timestamp);
    if (capture->header != TL_PACKET_PERIODIC_CAPTURE)
        tl_put_u64(out, capture->object);
    for (size_t i = 0; i < n_values; i++) {
        tl_put_u16(out, values[i].uid);
        tl_put_u32(out, values[i].value);
    }
    tl_packet_end(out, body);
}

tl_problem tl_counter_capture_decode(tl_packet packet, tl_counter_capture *ret)
{
    *ret = (tl_counter_capture){.header = packet.header, .values = packet.body};
    ret->timestamp = tl_read_u64(&ret->values);
    if (packet.header != TL_PACKET_PERIODIC_CAPTURE)
        ret->object = tl_read_u64(&ret->values);

    if (ret->values.failed || ret->values.left % VALUE_SIZE != 0)
        return "the length of a counter capture does not fit its layout";
    return NULL;
}

bool tl_counter_capture_next(tl_counter_capture *capture, tl_counter_value *ret)
{
    ret->uid = tl_read_u16(&capture->values);
    ret->value = tl_read_u32(&capture->values);
    return !capture->values.failed;
}
