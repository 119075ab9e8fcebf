/* zlib.c - ISA-L reads past the end of a zlib stream, losing the next, so zlib reads these. */
#include "stream/deflate.h"

#include <zlib.h>

#include "base/memory.h"
#include "stream/library.h"

#define FUNCTIONS(X) X(inflateInit_) X(inflateReset) X(inflate) X(inflateEnd)
MR_LIBRARY(zlib, "libz.so.1", FUNCTIONS)

static void release(struct mr_coder *coder)
{
    mr_deflate_release(coder);
    if (coder->decoder)
        zlib.inflateEnd(coder->decoder);
    free(coder->decoder);
}

static int decode(struct mr_coder *coder, struct mr_flow *flow, struct mr_error *err)
{
    if (!coder->decoder) {
        if (load_zlib(err) < 0 || !(coder->decoder = mr_alloc(1, sizeof(z_stream), err)))
            return -1;
        if (zlib.inflateInit_(coder->decoder, ZLIB_VERSION, sizeof(z_stream)) != Z_OK)
            return mr_coder_no_memory(coder, err);
    }
    z_stream *state = coder->decoder;
    if (!coder->in_member)
        zlib.inflateReset(state);
    state->next_in = mr_flow_input(flow);
    state->avail_in = (uInt)flow->in.size;
    state->next_out = flow->out;
    state->avail_out = (uInt)flow->room;
    int result = zlib.inflate(state, Z_NO_FLUSH);
    mr_flow_advance(flow, flow->in.size - state->avail_in, flow->room - state->avail_out);
    if (result == Z_MEM_ERROR)
        return mr_coder_no_memory(coder, err);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return mr_coder_damaged(coder, state->msg ? state->msg : "it needs a dictionary", err);
    return result == Z_STREAM_END;
}

const struct mr_codec_ops mr_zlib_ops = {
    MR_DEFLATE_BLOCK_OPS,
    .release = release,
    .decode = decode,
};
