import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.KeyStore;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Prints a property of the user's, how many authorities are trusted, and what each URL gives. */
public class Fetch {
    public static void main(String[] urls) throws Exception {
        var factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init((KeyStore) null);
        System.out.println(System.getProperty("own"));
        var trust = (X509TrustManager) factory.getTrustManagers()[0];
        System.out.println(trust.getAcceptedIssuers().length);
        for (String url : urls) {
            try {
                var response = HttpClient.newHttpClient().send(
                    HttpRequest.newBuilder(URI.create(url)).build(),
                    HttpResponse.BodyHandlers.ofString());
                System.out.println(response.version() + " " + response.body().trim());
            } catch (SSLException error) {
                System.out.println("untrusted");
            }
        }
    }
}
