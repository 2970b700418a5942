#include "ceiling/signature.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "ceiling/public_key.h"
#include "cgfence/limits.h"

#define SIGNATURE_BYTES 64

struct signature {
	char algorithm[2];
	uint8_t key_id[8], bytes[SIGNATURE_BYTES];
};

static bool is_signed(const struct public_key *key, const uint8_t signature[SIGNATURE_BYTES],
		      const void *message, size_t length)
{
	EVP_PKEY *verifier =
		EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->key, sizeof(key->key));
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	const bool good =
		verifier && context &&
		EVP_DigestVerifyInit(context, NULL, NULL, NULL, verifier) == 1 &&
		EVP_DigestVerify(context, signature, SIGNATURE_BYTES, message, length) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(verifier);
	return good;
}

static const char *next_line(char **rest)
{
	char *line = strsep(rest, "\n") ?: (char *)"";
	const size_t length = strlen(line);

	if (length && line[length - 1] == '\r')
		line[length - 1] = '\0';
	return line;
}

static bool find_key(const struct strlist *keys, const struct signature *signature,
		     struct public_key *ret)
{
	FOR_EACH(text, keys)
		if (public_key_read(*text, ret) &&
		    memcmp(ret->id, signature->key_id, sizeof(ret->id)) == 0)
			return true;
	return false;
}

/* Takes one signature's four lines. */
static int verify_next(const struct strlist *keys, char **rest, const void *bytes, size_t length,
		       struct error *error)
{
	AUTO_BUFFER struct buffer commented = { 0 };
	uint8_t global[SIGNATURE_BYTES], digest[EVP_MAX_MD_SIZE];
	unsigned int digest_size = 0;
	struct signature signature;
	struct public_key key;
	const char *comment = NULL;
	uint64_t id;

	if (!text_after(next_line(rest), "untrusted comment: ") ||
	    !base64_read(next_line(rest), &signature, sizeof(signature)) ||
	    !(comment = text_after(next_line(rest), "trusted comment: ")) ||
	    !base64_read(next_line(rest), global, sizeof(global)))
		return fail(error, -EBADMSG,
			    "its signature is cut short, or is not minisign's. Publish the file "
			    "that `minisign -Sm` writes");
	if (memcmp(signature.algorithm, "ED", 2) != 0)
		return fail(error, -EBADMSG,
			    "its signature is of a legacy or unknown kind. Sign it with minisign "
			    "0.10 or later, without -l");
	memcpy(&id, signature.key_id, sizeof(id));
	if (!find_key(keys, &signature, &key))
		return fail(error, -EKEYREJECTED,
			    "it is signed with the key %016" PRIX64
			    ", which `bundle.keys` does not list",
			    le64toh(id));
	buffer_add(&commented, signature.bytes, sizeof(signature.bytes));
	buffer_add_text(&commented, comment);
	if (!EVP_Digest(bytes, length, digest, &digest_size, EVP_blake2b512(), NULL) ||
	    !is_signed(&key, signature.bytes, digest, digest_size) ||
	    !is_signed(&key, global, commented.data, commented.length))
		return fail(error, -EKEYREJECTED,
			    "its signature does not match: it is forged or cut short, or was "
			    "changed after signing");
	return 0;
}

int signature_verify(const struct strlist *keys, const char *text, const void *bytes, size_t length,
		     struct error *error)
{
	AUTO_FREE char *lines = xstrdup(text);
	char *rest = lines;
	const int result = verify_next(keys, &rest, bytes, length, error);
	struct error unused;

	for (int count = 1; result < 0 && rest && count < LIMIT_BUNDLE_KEYS; count++)
		if (verify_next(keys, &rest, bytes, length, &unused) == 0)
			return 0;
	return result;
}
