#include "base/spool.h"

#include "base/encoding.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <unistd.h>

struct spool {
    FILE *file;
    EVP_CIPHER_CTX *cipher;
    EVP_MD_CTX *hash;
    unsigned char key[32];
    uint64_t size;
    bool failed;
};

static void start_cipher(struct spool *spool)
{
    static const unsigned char counter[16];
    memory_require(EVP_EncryptInit_ex(spool->cipher, EVP_aes_256_ctr(), NULL, spool->key, counter));
}

static void apply_cipher(struct spool *spool, char *out, struct bytes in)
{
    int size;
    memory_require(EVP_EncryptUpdate(spool->cipher, (unsigned char *)out, &size,
                                     (const unsigned char *)in.data, (int)in.size));
}

struct spool *spool_new(void)
{
    struct spool *spool = memory_zeroed(1, sizeof *spool);
    const char *directory = getenv("TMPDIR");
    auto_free char *path = memory_format("%s/semel-XXXXXX", directory ? directory : "/tmp");
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) {
        unlink(path);
        spool->file = fdopen(descriptor, "w+");
    }
    spool->failed = !spool->file;
    spool->cipher = EVP_CIPHER_CTX_new();
    spool->hash = EVP_MD_CTX_new();
    memory_require(spool->cipher && spool->hash && EVP_DigestInit(spool->hash, EVP_sha256()));
    random_fill(spool->key, sizeof spool->key);
    start_cipher(spool);
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->file)
        fclose(spool->file);
    EVP_CIPHER_CTX_free(spool->cipher);
    EVP_MD_CTX_free(spool->hash);
    free(spool);
}

void spool_write(struct spool *spool, struct bytes bytes)
{
    if (spool->failed || !bytes.size)
        return;
    auto_free char *sealed = memory_new(bytes.size);
    apply_cipher(spool, sealed, bytes);
    memory_require(EVP_DigestUpdate(spool->hash, bytes.data, bytes.size));
    spool->failed = fwrite(sealed, 1, bytes.size, spool->file) != bytes.size;
    spool->size += bytes.size;
}

bool spool_rewind(struct spool *spool)
{
    start_cipher(spool);
    return !spool->failed && !fseek(spool->file, 0, SEEK_SET);
}

ssize_t spool_read(struct spool *spool, char *out, size_t size)
{
    size_t read = fread(out, 1, size, spool->file);
    apply_cipher(spool, out, (struct bytes){out, read});
    return ferror(spool->file) ? -1 : (ssize_t)read;
}

uint64_t spool_size(const struct spool *spool)
{
    return spool->size;
}

void spool_digest(const struct spool *spool, struct buffer *out)
{
    EVP_MD_CTX *copy = EVP_MD_CTX_new();
    unsigned char *digest = (unsigned char *)buffer_extend(out, SHA256_DIGEST_LENGTH);
    memory_require(copy && EVP_MD_CTX_copy(copy, spool->hash) &&
                   EVP_DigestFinal(copy, digest, NULL));
    EVP_MD_CTX_free(copy);
}
