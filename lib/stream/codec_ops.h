/* codec_ops.h - what each codec provides. Private to this folder. */
#pragma once

#include <sys/types.h>

#include "stream/codec.h"

/* Input and room for output. A step moves both past what it has used. */
struct mr_flow {
    struct mr_slice in;
    uint8_t *out;
    size_t room;
};

struct mr_coder {
    const struct mr_codec_ops *ops;
    enum mr_codec codec;
    int level;
    bool in_member; /* decoding has begun a member or frame and not ended it */

    /* The codec's own, made when first needed. */
    void *compressor;
    void *decompressor;
    void *decoder;
};

enum {
    MR_CODEC_HEADER_BYTES = 18,    /* enough for any `recognise` */
    MR_CODEC_STEP_BYTES = 1 << 30, /* a step gets no more, since some libraries count in ints */
};

struct mr_codec_ops {
    int (*load)(struct mr_error *err);
    void (*release)(struct mr_coder *coder); /* may be NULL */
    size_t (*memory_bytes)(int level, size_t block_bytes);
    int (*compress)(struct mr_coder *coder, struct mr_slice plain, struct mr_buffer *stored,
                    struct mr_error *err);

    /* A codec has either or both of the next two. */

    /* Returns how many bytes it made. Short of room, a codec that has `decode` too returns more
     * than `room`, and the others fail. */
    ssize_t (*decompress)(struct mr_coder *coder, struct mr_slice stored, uint8_t *plain,
                          size_t room, struct mr_error *err);
    /* One step: 1 at the end of a member, 0 once input or room is used up, or -1. */
    int (*decode)(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err);

    size_t max_ratio; /* with `decompress`: the most that a stored byte can stand for */
    /* Whether a file that starts so is of this kind. May be NULL. */
    bool (*recognise)(struct mr_slice head);
    size_t decompressor_bytes; /* with `recognise`: what decompressing a short member holds */
};

extern const struct mr_codec_ops mr_zlib_ops, mr_gzip_ops, mr_zstd_ops, mr_lz4_ops,
    mr_lz4_frame_ops, mr_bzip2_ops, mr_snappy_ops, mr_hadoop_frame_ops;

/* The codec whose header is at the start of `head`, or MR_CODEC_NONE. */
enum mr_codec mr_codec_detect(struct mr_slice head);
/* The codec's `decode`, keeping in_member. */
MR_MUST_CHECK int mr_coder_step(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err);
/* Decompresses whole members. Returns how many bytes it made, or more than `room` if that is short.
 */
MR_MUST_CHECK ssize_t mr_coder_decompress_within(struct mr_coder *coder, struct mr_slice stored,
                                                 uint8_t *plain, size_t room, struct mr_error *err);
/* What a coder holds for that. */
size_t mr_decoder_memory_bytes(enum mr_codec codec);
/* These yield -1. */
int mr_coder_damaged(const struct mr_coder *coder, const char *cause, struct mr_error *err);
int mr_coder_no_memory(const struct mr_coder *coder, struct mr_error *err);

/* The counts of a library that has failed may be anything. */
static inline void mr_flow_advance(struct mr_flow *flow, size_t used, size_t made)
{
    used = mr_min(used, flow->in.size);
    made = mr_min(made, flow->room);
    flow->in = mr_slice_from(flow->in, used);
    flow->out += made;
    flow->room -= made;
}

/* For libraries that leave const off their input. */
static inline void *mr_flow_input(const struct mr_flow *flow)
{
    union {
        const void *in;
        void *out;
    } pointer = {flow->in.data};
    return pointer.out;
}
